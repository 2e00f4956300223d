//! The scales that the gradient flow sets.

use crate::base::error::{Error, Result, finite, require};

/// A scale of the gradient flow, in lattice units.
///
/// ```
/// use twisted_clover::{Error, FlowScale};
///
/// let times = [0.0, 1.0, 2.0, 3.0, 4.0];
/// let energies = times.map(|t: f64| 0.12 / t.max(1.0)); // t² E = 0.12 t
/// assert!((FlowScale::T0.find(&times, &energies)? - 2.5).abs() < 1e-14);
/// let too_short = FlowScale::W0.find(&times[..3], &energies[..3]);
/// assert!(matches!(too_short, Err(Error::FlowTooShort { .. })));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlowScale {
    /// The flow time at which `t² <E> = 0.3`.
    T0,
    /// The root of the flow time at which `t d/dt (t² <E>) = 0.3`.
    W0,
}

impl FlowScale {
    /// The value at which both scales are read off.
    pub const REFERENCE: f64 = 0.3;

    /// `t0` or `w0`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::T0 => "t0",
            Self::W0 => "w0",
        }
    }

    /// The scale, by linear interpolation, from E at rising flow times. Give the mean E of an ensemble:
    /// the mean of its fields' scales is another number.
    ///
    /// # Errors
    /// [`Error::FlowTooShort`], and [`Error::WrongLength`] unless there is an energy for each time.
    pub fn find(self, times: &[f64], energies: &[f64]) -> Result<f64> {
        if energies.len() != times.len() {
            return Err(Error::WrongLength { expected: times.len(), found: energies.len() });
        }
        let mut curve: Vec<Point> = Vec::new();
        for (&time, &energy) in times.iter().zip(energies) {
            let is_later = curve.last().map_or(time >= 0.0, |last| time > last.time);
            require(
                is_later && time.is_finite(),
                "a flow time",
                time,
                "finite, and rising from 0 or more",
            )?;
            curve.push(Point { time, value: time * time * finite("an energy", energy)? });
        }
        if self == Self::W0 {
            curve = curve.windows(2).map(|pair| pair[0].logarithmic_slope_to(pair[1])).collect();
        }
        let time = times.last().copied().unwrap_or(0.0);
        let too_short = Error::FlowTooShort { scale: self.name(), time };
        let reached =
            curve.iter().position(|point| point.value >= Self::REFERENCE).ok_or(too_short)?;
        require(reached > 0, "the first flow time", curve[0].time, "before the scale is reached")?;
        let (before, after) = (curve[reached - 1], curve[reached]);
        let part = (Self::REFERENCE - before.value) / (after.value - before.value);
        let time = before.time + part * (after.time - before.time);
        Ok(if self == Self::W0 { time.sqrt() } else { time })
    }
}

#[derive(Clone, Copy)]
struct Point {
    time: f64,
    value: f64,
}

impl Point {
    /// `t d/dt` of the value, halfway to the next point.
    fn logarithmic_slope_to(self, next: Self) -> Self {
        let time = self.time.midpoint(next.time);
        Self { time, value: time * (next.value - self.value) / (next.time - self.time) }
    }
}
