//! Reasons for a change that are not rules.

pub use ptx_opt_dag::reasons::*;

use crate::RULES;

pub const SAME_VALUE: &str = "same-value";
pub const FEWER_STEPS: &str = "fewer-steps";
pub const DEAD_CODE: &str = "dead-code";
pub const DECIDED_GUARD: &str = "decided-guard";
pub const UNREACHABLE: &str = "unreachable";
pub const NEEDLESS_FAST_PATH: &str = "needless-fast-path";
pub const ADDRESS_OFFSET: &str = "address-offset";
pub const BYTE_PERMUTE: &str = "byte-permute";
pub const UNUSED_BITS: &str = "unused-bits";
pub const REPEATED_LOAD: &str = "repeated-load";
pub const ADJACENT_LOADS: &str = "adjacent-loads";
pub const ADJACENT_STORES: &str = "adjacent-stores";
pub const SAME_ADDRESS: &str = "same-address";
pub const READABLE_BLOCK: &str = "readable-block";
pub const EXTENDING_LOAD: &str = "extending-load";
/// These two only follow from a change to another instruction, so they are explained but not counted.
pub const NEW_OPERAND: &str = "new-operand";
pub const NEW_COPY: &str = "new-copy";

/// Each that is counted, with what it says of the instruction.
pub const COUNTED: &[(&str, &str)] = &[
    (CONSTANT, "every bit of the result is known"),
    (KNOWN_ORDER, "which operand is the greater is known"),
    (SAME_SUM, "the result is an earlier one plus a constant"),
    (SAME_VALUE, "an earlier instruction has the same result"),
    (FEWER_STEPS, "it now works straight from earlier values, without the instructions in between"),
    (DEAD_CODE, "nothing uses the result any more"),
    (DECIDED_GUARD, "its guard always passes, or never does"),
    (UNREACHABLE, "decided branches lead around it"),
    (NEEDLESS_FAST_PATH, "it is the 32-bit bypass of a 64-bit division that is now by a constant"),
    (ADDRESS_OFFSET, "its constant is now the offset of an address"),
    (BYTE_PERMUTE, "it only moves whole bytes, which one `prmt` does"),
    (UNUSED_BITS, "it changes only bits that are never used"),
    (REPEATED_LOAD, "an earlier load has the same result"),
    (ADJACENT_LOADS, "it is now part of a wider load"),
    (ADJACENT_STORES, "it is now part of a wider store"),
    (SAME_ADDRESS, "it is now part of one access to that address"),
    (READABLE_BLOCK, "it is now part of one load of a block that is known to be dereferenceable"),
    (EXTENDING_LOAD, "the loaded value is only used extended, so the load now extends it"),
];

/// What a reason or a rule says of an instruction, whatever is known.
pub fn meaning(reason: &str) -> String {
    let plain = || COUNTED.iter().find(|row| row.0 == reason).map(|row| row.1.to_owned());
    let rule = || {
        let written = RULES.iter().find(|rule| rule.name == reason)?.written();
        let left = &written[0];
        let right = &written[1];
        // A long right side is for the list of rules.
        Some(if right.len() <= 24 {
            format!("{left} is always {right}")
        } else {
            format!("it holds for any {left}")
        })
    };
    plain().or_else(rule).unwrap_or("a later instruction now reads its result from another register".into())
}
