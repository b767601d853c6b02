//! Reasons for a change that are not rules.

pub use ptx_opt_dag::reasons::*;

use crate::RULES;

pub const SAME_VALUE: &str = "same-value";
pub const FEWER_STEPS: &str = "fewer-steps";
pub const DEAD_CODE: &str = "dead-code";
pub const DECIDED_GUARD: &str = "decided-guard";
pub const UNREACHABLE: &str = "unreachable";
pub const NEEDLESS_FAST_PATH: &str = "needless-fast-path";
pub const SHORT_DIVIDEND: &str = "short-dividend";
pub const SIDE_EXIT: &str = "side-exit";
pub const LEAN_DIVISION: &str = "lean-division";
pub const SHARED_DIVISION: &str = "shared-division";
pub const MULTIPLY_ADD: &str = "multiply-add";
pub const SPLIT_PRODUCT: &str = "split-product";
pub const NARROW_COUNTER: &str = "narrow-counter";
pub const SHARED_COUNTER: &str = "shared-counter";
pub const SHARED_BOUND: &str = "shared-bound";
pub const LOW_WORD_TEST: &str = "low-word-test";
pub const WHOLE_PRODUCT: &str = "whole-product";
pub const PACKED_PHI: &str = "packed-phi";
pub const SAFE_SHIFT: &str = "safe-shift";
pub const SAFE_UNPACK: &str = "safe-unpack";
pub const NEARBY_PRODUCT: &str = "nearby-product";
pub const DOT_PRODUCT: &str = "dot-product";
pub const LOCAL_IN_REGISTERS: &str = "local-in-registers";
pub const SMALL_SIZES: &str = "small-sizes";
pub const FULL_TILE: &str = "full-tile";
pub const ADDRESS_OFFSET: &str = "address-offset";
pub const BYTE_PERMUTE: &str = "byte-permute";
pub const BIT_SPREAD: &str = "bit-spread";
pub const RECIPROCAL: &str = "reciprocal";
pub const BYTE_LANES: &str = "byte-lanes";
pub const LOOKUP_TABLE: &str = "lookup-table";
pub const SHARED_BASE: &str = "shared-base";
pub const GUARDED_USE: &str = "guarded-use";
pub const KNOWN_SPACE: &str = "known-space";
pub const EXPECTED: &str = "expected";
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
    (
        SHORT_DIVIDEND,
        "the dividend fits 32 bits, so a 32-bit division and a select do without the 64-bit one",
    ),
    (SIDE_EXIT, "it has moved to a cold copy of this code, so that the common way can stay in 32 bits"),
    (LEAN_DIVISION, "it is written out in fewer instructions than `ptxas` would take"),
    (SHARED_DIVISION, "an earlier division has this result along the way"),
    (MULTIPLY_ADD, "the 64-bit product takes fewer instructions when it is written in words, with any sum"),
    (SPLIT_PRODUCT, "`ptxas` makes fewer instructions of this product when it is apart from its sum"),
    (NARROW_COUNTER, "the loop's counter fits 32 bits, so it now counts in one word"),
    (SHARED_COUNTER, "the loop's counter is always a constant ahead of another, which now does for both"),
    (SHARED_BOUND, "neighbouring indices have the same bound, so the room below that is now worked out once"),
    (
        LOW_WORD_TEST,
        "the index fits 32 bits and the bound is fixed, so only its low word is compared in the loop",
    ),
    (
        NEARBY_PRODUCT,
        "an earlier product has nearly the same factor, so this is that one plus a multiple of the other",
    ),
    (DOT_PRODUCT, "it adds up multiples of the bytes of a word, which one `dp4a` does"),
    (
        LOCAL_IN_REGISTERS,
        "the local variable is small and its address goes nowhere else, so it is now in registers",
    ),
    (
        SMALL_SIZES,
        "it tests whether the 64-bit sizes fit 31 bits, and goes to a copy of the kernel for that case",
    ),
    (FULL_TILE, "it tests whether this block's tile is full, and goes to a copy of the code without masks"),
    (ADDRESS_OFFSET, "its constant is now the offset of an address"),
    (BYTE_PERMUTE, "it only moves whole bytes, which one `prmt` does"),
    (BIT_SPREAD, "it spreads adjacent bits over a word, which one multiplication does"),
    (RECIPROCAL, "it spells out a division by a constant, which has a shorter form for this dividend"),
    (WHOLE_PRODUCT, "the other half of this product is needed too, and one multiplication gives both"),
    (PACKED_PHI, "these halves were a word when they were written, so they now stay one"),
    (SAFE_SHIFT, "`ptxas` would shift by this float's value instead of its bits, so it now reads a copy"),
    (SAFE_UNPACK, "`ptxas` can unpack the wrong half of a short load, so shifts now take the lanes out"),
    (BYTE_LANES, "the same is done to other bytes of that word, so it is now done once to the whole word"),
    (LOOKUP_TABLE, "it picks one of many constants by a small number, so it now loads that from a table"),
    (
        SHARED_BASE,
        "most of this address is the same in each trip, or in other addresses, and is now computed once",
    ),
    (
        SPLIT_INDEX,
        "the dividend is a multiple of the divisor plus something smaller, so no division is needed",
    ),
    (GUARDED_USE, "its result is only used under a guard, which shows that no sign is needed"),
    (KNOWN_SPACE, "the address is known to be inside a shared variable, so it need not be generic"),
    (EXPECTED, "it tests the expected facts, and goes to a copy of the kernel that is specialized for them"),
    (UNUSED_BITS, "it changes only bits that are never used"),
    (REPEATED_LOAD, "an earlier load has the same result"),
    (ADJACENT_LOADS, "it is now part of a wider load"),
    (ADJACENT_STORES, "it is now part of a wider store"),
    (SAME_ADDRESS, "it is now part of one access to that address"),
    (READABLE_BLOCK, "it is now part of one load of a block that is known to be dereferenceable"),
    (EXTENDING_LOAD, "the loaded value is only used extended, so the load now extends it"),
];

/// What a reason or a rule says of an instruction, whatever is known.
pub fn meaning(reason: &str) -> &'static str {
    let plain = COUNTED.iter().find(|row| row.0 == reason).map(|row| row.1);
    let rule = || RULES.iter().find(|rule| rule.name == reason).map(|rule| rule.meaning.as_str());
    plain.or_else(rule).unwrap_or("a later instruction now reads its result from another register")
}
