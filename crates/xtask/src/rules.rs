//! What a kernel must not contain. Words in its name say which rules apply.

use std::collections::BTreeSet;

use crate::assembler::Resources;
use crate::ptx::split::Kernel;
use crate::ptx::syntax;

/// Kernels whose speed matters less: the careful inverse, software binary64 and the self-test.
const COLD: [&str; 3] = ["pivoted", "soft", "self_test"];
/// Kernels that divide in hardware on purpose, to be compared with magic division.
const MAY_DIVIDE: &str = "baseline";
/// Kernels that do binary64 arithmetic in integers.
const SOFTWARE_FLOAT: &str = "soft";

const FLOAT_ARITHMETIC: [&str; 17] = [
    "abs", "add", "cos", "div", "ex2", "fma", "lg2", "mad", "max", "min", "mul", "neg", "rcp",
    "rsqrt", "sin", "sqrt", "sub",
];
const FLOAT_TYPES: [&str; 4] = [".f16", ".bf16", ".f32", ".f64"];

/// A complaint if the kernel is hot and uses local memory.
pub(crate) fn check_resources(name: &str, resources: &Resources) -> Option<String> {
    let is_hot = !COLD.iter().any(|word| name.to_lowercase().contains(word));
    (is_hot && resources.uses_local_memory())
        .then(|| format!("is hot, and has {} bytes of local memory", resources.stack))
}

/// A complaint for each kind of instruction that the kernel must not have.
pub(crate) fn check_instructions(kernel: &Kernel) -> BTreeSet<String> {
    let may_divide = kernel.name.contains(MAY_DIVIDE);
    let is_software_float = kernel.name.to_lowercase().contains(SOFTWARE_FLOAT);
    let complaint = |opcode: &str| {
        let (operation, _) = opcode.split_once('.')?;
        let on_floats = || FLOAT_TYPES.iter().any(|float| opcode.contains(float));
        if !may_divide && matches!(operation, "div" | "rem") && !on_floats() {
            Some(format!("has the integer division `{opcode}`"))
        } else if is_software_float && FLOAT_ARITHMETIC.contains(&operation) && on_floats() {
            Some(format!("has the floating-point instruction `{opcode}`"))
        } else {
            None
        }
    };
    syntax::words(&kernel.ptx).filter_map(complaint).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(name: &str, ptx: &str) -> bool {
        check_instructions(&Kernel { name: name.into(), ptx: ptx.into() }).is_empty()
    }

    #[test]
    fn only_baselines_divide_integers() {
        assert!(!passes("twist", "@%p1 div.u32 %r1, %r2, %r3;"));
        assert!(!passes("twist", "rem.s64 %rd1, %rd2, %rd3;"));
        assert!(passes("twist", "div.rn.f64 %rd1, %rd2, %rd3; // div.u32"));
        assert!(passes("divide_baseline", "div.u32 %r1, %r2, %r3;"));
    }

    #[test]
    fn software_floats_may_be_moved_but_not_computed_with() {
        assert!(!passes("twist_soft", "fma.rn.f64 %rd1, %rd2, %rd3, %rd4;"));
        assert!(passes("twist_soft", "ld.global.f64 %rd1, [%rd2]; mul.hi.u64 %rd1, %rd1, %rd3;"));
        assert!(passes("twist", "fma.rn.f64 %rd1, %rd2, %rd3, %rd4;"));
    }

    #[test]
    fn only_cold_kernels_may_use_local_memory() {
        let with_stack = Resources { stack: 8, ..Resources::default() };
        assert!(check_resources("twist", &with_stack).is_some());
        assert!(check_resources("inverse_pivoted", &with_stack).is_none());
        assert!(check_resources("twist", &Resources::default()).is_none());
    }
}
