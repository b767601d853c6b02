//! Warp-synchronous kernels: straight code in which lanes pass values through memory, with no barrier.

use std::fmt::Write;

use crate::dice::Dice;
use crate::{KERNEL_NAME, Step};

/// The size of the block.
pub const LANES: u32 = 4;
const VALUES: u32 = 4;

/// One statement on each line. Every register's name starts with `%`, and `ret` is the last instruction.
pub fn program(steps: &[Step]) -> String {
    let mut body = String::new();
    for value in 0..VALUES {
        writeln!(body, "ld.global.u32 %v{value}, [%own+{}];", 1024 + 64 * value).unwrap();
    }
    for &step in steps {
        accesses(&mut Dice::new(step), &mut body);
    }
    for value in 0..VALUES {
        writeln!(body, "st.global.u32 [%own+{}], %v{value};", 2048 + 64 * value).unwrap();
    }
    format!(
        ".version 8.3\n.target sm_90\n.address_size 64\n.shared .align 16 .b8 tile[256];\n\
         .visible .entry {KERNEL_NAME}(.param .u64 .ptr .global .align 16 buffer)\n.reqntid {LANES}\n{{\n\
         .reg .pred %p;\n.reg .b32 %lane, %index, %v<{VALUES}>;\n.reg .b64 %global, %shared, %own, %address;\n\
         ld.param.u64 %global, [buffer];\nmov.u64 %shared, tile;\nmov.u32 %lane, %tid.x;\n\
         mad.wide.u32 %own, %lane, 4, %global;\n{body}ret;\n}}\n"
    )
}

/// A few accesses near one address, which depends on the lane.
fn accesses(dice: &mut Dice, body: &mut String) {
    let (space, base) = dice.pick(&[(".shared", "%shared"), (".global", "%global"), ("", "%global")]);
    let index = dice.pick(&["mov.b32 %index, %lane", "xor.b32 %index, %lane, 1", "shr.u32 %index, %lane, 1"]);
    let stride = dice.pick(&[4, 8, 16, 0]);
    writeln!(body, "{index};\nmad.wide.u32 %address, %index, {stride}, {base};").unwrap();
    let are_guarded = dice.one_in(4);
    for _ in 0..=dice.below(5) {
        let (value, offset) = (dice.below(VALUES), 4 * dice.pick(&[0, 0, 1, 1, 2, 3]));
        if are_guarded {
            write!(body, "setp.ne.u32 %p, %lane, {};\n@%p ", dice.below(LANES)).unwrap();
        }
        match dice.one_in(2) {
            true => writeln!(body, "st{space}.u32 [%address+{offset}], %v{value};"),
            false => writeln!(body, "ld{space}.u32 %v{value}, [%address+{offset}];"),
        }
        .unwrap();
        if dice.one_in(3) {
            writeln!(body, "add.u32 %v{}, %v{value}, %lane;", dice.below(VALUES)).unwrap();
        }
    }
}
