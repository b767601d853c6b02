//! Code for the start of a kernel that traps if an assumption is false.
//!
//! It is added after optimizing, since the optimizer would take the assumptions at their word and erase it.

use ptx_opt_known_bits::word::mask;

use super::{Assumptions, Subject};
use crate::nodes::{Bounds, Field, Given};
use ptx_opt_syntax::Function;

pub struct AssumptionCheck {
    /// No name in the module starts with this.
    prefix: String,
    instructions: Vec<String>,
    has_test: bool,
}

impl AssumptionCheck {
    /// `None` if there is nothing that could be false.
    pub(crate) fn new(kernel: &Function, assumptions: &Assumptions, prefix: &str) -> Option<Self> {
        let mut check = Self { prefix: prefix.to_owned(), instructions: Vec::new(), has_test: false };
        for (given, bounds) in assumptions.merged() {
            if bounds != Bounds::between(0, mask(given.width()) as u64) {
                check.read(kernel, given);
                check.test(given.width(), bounds);
            }
        }
        check.instructions.push(format!("@{prefix}broken trap;"));
        check.has_test.then_some(check)
    }

    pub fn instruction_count(&self) -> usize {
        self.instructions.len()
    }

    /// A function's body, from its opening brace, with the check in a scope of its own at the top.
    pub fn added_to(&self, body: &[u8], line_break: &str) -> Vec<u8> {
        let prefix = &self.prefix;
        let mut lines = vec![
            "{ // ptx-opt: trap if an assumption is false".to_owned(),
            format!(".reg .pred {prefix}broken;"),
            format!(".reg .b32 {prefix}given32, {prefix}part32;"),
            format!(".reg .b64 {prefix}given64, {prefix}part64;"),
        ];
        lines.extend(self.instructions.iter().cloned().chain(["}".to_owned()]));
        let scope: String = lines.iter().flat_map(|line| [line_break, "\t", line]).collect();
        [&body[..1], scope.as_bytes(), &body[1..]].concat()
    }

    /// The register for a number of this width, one for scratch, and their own width.
    fn registers(&self, width: u32) -> (String, String, u32) {
        let word = width.max(32);
        (format!("{}given{word}", self.prefix), format!("{}part{word}", self.prefix), word)
    }

    fn read(&mut self, kernel: &Function, given: Given) {
        let special = match given {
            Given::Field(field) => return self.load(kernel, field),
            Given::BlockSize(axis) => Subject::BlockSize(axis),
            Given::GridSize(axis) => Subject::GridSize(axis),
        };
        self.instructions.push(format!("mov.u32 {}, %{special};", self.registers(32).0));
    }

    /// A field of a packed struct is loaded in aligned pieces.
    fn load(&mut self, kernel: &Function, field @ Field { parameter, offset, width }: Field) {
        let name = kernel.parameters[parameter as usize].variables[0].name;
        let (given, part, word) = self.registers(width);
        let piece = field.aligned_width(kernel);
        self.instructions.push(format!("ld.param.u{piece} {given}, [{name}+{offset}];"));
        for position in (piece..width).step_by(piece as usize) {
            self.instructions.extend([
                format!("ld.param.u{piece} {part}, [{name}+{}];", offset + position / 8),
                format!("shl.b{word} {part}, {part}, {position};"),
                format!("or.b{word} {given}, {given}, {part};"),
            ]);
        }
    }

    fn test(&mut self, width: u32, Bounds { least, greatest, multiple }: Bounds) {
        let (given, part, word) = self.registers(width);
        if least == greatest {
            return self.fail_if("ne", word, &given, least);
        }
        if least > 0 {
            self.fail_if("lt", word, &given, least);
        }
        // Beyond the last multiple, the remainder gives it away.
        if u128::from(greatest) + u128::from(multiple) <= mask(width) {
            self.fail_if("gt", word, &given, greatest);
        }
        if multiple > 1 {
            self.instructions.push(match multiple.is_power_of_two() {
                true => format!("and.b{word} {part}, {given}, {};", literal(multiple - 1)),
                false => format!("rem.u{word} {part}, {given}, {};", literal(multiple)),
            });
            self.fail_if("ne", word, &part, 0);
        }
    }

    fn fail_if(&mut self, comparison: &str, word: u32, register: &str, number: u64) {
        let broken = format!("{}broken", self.prefix);
        let number = literal(number);
        self.instructions.push(match std::mem::replace(&mut self.has_test, true) {
            false => format!("setp.{comparison}.u{word} {broken}, {register}, {number};"),
            true => format!("setp.{comparison}.or.u{word} {broken}, {register}, {number}, {broken};"),
        });
    }
}

fn literal(number: u64) -> String {
    if number > u32::MAX.into() { format!("{number:#x}") } else { number.to_string() }
}
