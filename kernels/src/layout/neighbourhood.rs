//! The links near a site, and the staples that they form.

use core::marker::PhantomData;

use twisted_clover_site::{color::ColorMatrix, format::Format, products::Products};

use super::links::{LinkForm, Links, TiledLinks};
use crate::{
    geometry::{Sense, Site, pick},
    gpu::memory::Access,
    launch::Thread,
};

/// One step away from a site.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    direction: u32,
    sense: Sense,
    /// What it adds to the lexicographic index.
    offset: u32,
}

/// The links near one site.
pub(crate) struct Neighbourhood<'a, F, Form> {
    links: &'a Links,
    centre: Site,
    storage: PhantomData<(F, Form)>,
}

impl<'a, F: Format, Form: LinkForm> Neighbourhood<'a, F, Form> {
    /// Around a thread's site.
    #[inline(always)]
    pub(crate) fn new(links: &'a Links, thread: Thread) -> Self {
        Self::at(links, links.frame.site(thread.index, thread.parity))
    }

    /// Around a site of the frame.
    #[inline(always)]
    pub(crate) fn at(links: &'a Links, centre: Site) -> Self {
        Self { links, centre, storage: PhantomData }
    }

    /// Around the site where `step` ends. Its own steps may need a frame two sites deep.
    #[inline(always)]
    pub(crate) fn moved(&self, step: Step) -> Self {
        Self::at(self.links, self.links.frame.outer.moved(self.centre, step.direction, step.sense))
    }

    #[inline(always)]
    pub(crate) fn step(&self, direction: u32, sense: Sense) -> Step {
        let mut offsets = [0; 4];
        for axis in 0..4 {
            offsets[axis] = self.links.frame.outer.step(self.centre, axis, sense);
        }
        Step { direction, sense, offset: pick(offsets, direction) }
    }

    /// The parity and the index, in the frame, of the site that steps in different directions reach.
    #[inline(always)]
    pub(crate) fn reached<const N: usize>(&self, steps: [Step; N]) -> (u32, u32) {
        let mut lexicographic = self.centre.lexicographic;
        for k in 0..N {
            lexicographic = lexicographic.wrapping_add(steps[k].offset);
        }
        (self.centre.parity ^ (N as u32 % 2), lexicographic / 2)
    }

    /// The parallel transporter along `step`, from the centre or from one step `aside` of it.
    #[inline(always)]
    pub(crate) unsafe fn along(&self, step: Step, aside: Option<Step>) -> ColorMatrix<F::Real> {
        let (mut lexicographic, mut parity) = (self.centre.lexicographic, self.centre.parity);
        if let Some(aside) = aside {
            (lexicographic, parity) = (lexicographic.wrapping_add(aside.offset), parity ^ 1);
        }
        if step.sense == Sense::Backward {
            (lexicographic, parity) = (lexicographic.wrapping_add(step.offset), parity ^ 1);
        }
        // SAFETY: the caller's frame is as deep as its steps reach, and steps wrap round within it.
        let link = unsafe {
            TiledLinks::<F, Form>::link(
                self.links,
                step.direction,
                parity,
                lexicographic / 2,
                Access::ReadOnly,
            )
        };
        if step.sense == Sense::Forward { link } else { link.adjoint() }
    }

    /// The way from the end of `first` back to the centre, round the square that `second` spans.
    #[inline(always)]
    pub(crate) unsafe fn staple<P: Products>(
        &self,
        first: Step,
        second: Step,
    ) -> ColorMatrix<F::Real> {
        // SAFETY: the square lies one step from the centre, which the caller's frame holds.
        unsafe {
            let corner = self.along(second, Some(first));
            let corner = P::product(&corner, &self.along(first, Some(second)).adjoint());
            P::product(&corner, &self.along(second, None).adjoint())
        }
    }
}
