//! Reads the bytes of a table: a `.global` or `.const` scalar or flat array that is initialized with numbers.

use ptx_opt_syntax::{
    Declaration, Kind, Module, OperandKind, Space, Span, StatementKind, Type, Variable, statements,
};

/// Longer initializers are left unread, since every module pays for those that it has.
const LONGEST_TEXT: usize = 1 << 18;

/// The bytes that the initializer gives. The rest of the variable is zero.
pub fn table_bytes(module: &Module, declaration: &Declaration, variable: &Variable) -> Option<Box<[u8]>> {
    let text = &module.source[variable.initializer?.range()];
    let ty = declaration.ty?;
    let is_flat = variable.dimensions.len() <= 1 && declaration.lanes == 1 && (8..=64).contains(&ty.width);
    if !is_flat || !matches!(declaration.space, Space::Global | Space::Const) || text.len() > LONGEST_TEXT {
        return None;
    }
    // The parser leaves an initializer as text, but reads the same literals as operands.
    let list = text.strip_prefix(b"{").and_then(|rest| rest.strip_suffix(b"}")).unwrap_or(text);
    let body = [b"{ elements ", list, b"\n; }"].concat();
    let statements = statements(&body, Span::new(0, body.len())).ok()?;
    let StatementKind::Instruction(instruction) = &statements.get(1)?.kind else { return None };
    let mut bytes = Vec::new();
    for operand in &instruction.operands {
        bytes.extend(&element(&operand.kind, ty)?.to_le_bytes()[..ty.width as usize / 8]);
    }
    Some(bytes.into())
}

fn element(literal: &OperandKind, ty: Type) -> Option<u64> {
    Some(match (literal, ty.kind, ty.width) {
        (&OperandKind::Integer(bits), ..) if !ty.is_float() => bits,
        (&OperandKind::Float32(bits), Kind::Float | Kind::Bits, 32) => bits.into(),
        (&OperandKind::Float64(bits), Kind::Float | Kind::Bits, 64) => bits,
        (&OperandKind::Float64(bits), Kind::Float, 32) => (f64::from_bits(bits) as f32).to_bits().into(),
        _ => return None,
    })
}
