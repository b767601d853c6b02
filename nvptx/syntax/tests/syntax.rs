//! The trees that the parser builds, and the printing of edits.

use ptx_opt_syntax::{Edit, Kind, Module, Name, OperandKind, Space, Span, StatementKind, Type};

const HEADER: &str = ".version 8.0\n.target sm_90\n";

fn with_operand(text: &str, inspect: impl FnOnce(&OperandKind)) {
    let ptx = format!("{HEADER}.func f() {{ op {text}; }}");
    let module = Module::parse(ptx.as_bytes()).unwrap();
    let statements = module.statements(module.functions[0].body.unwrap()).unwrap();
    let StatementKind::Instruction(instruction) = &statements[1].kind else { panic!("{statements:?}") };
    let [operand] = &instruction.operands[..] else { panic!("{instruction:?}") };
    assert_eq!(&ptx[operand.span.range()], text);
    inspect(&operand.kind);
}

fn name(text: &str) -> Name<'_> {
    Name { text, selector: None }
}

#[test]
fn integer_constants() {
    for (text, value) in [
        ("0", 0),
        ("010", 8),
        ("0xfFU", 255),
        ("0b101", 5),
        ("-1", -1),
        ("0x1e+1", 31),
        ("1 + 2 * 3 - 4", 3),
        ("10 - 3 - 2", 5),
        ("(1 << 4) | 3 & 6 ^ 1", 19),
        ("17 % 5 / 2 >> 0", 1),
        ("1 < 2 == 2 >= 3", 0),
        ("(2 <= 2) + (3 > 2) + (1 != 1)", 2),
        ("!0 && 0 || ~-1", 0),
        ("0 ? 1 : WARP_SZ", 32),
        ("(.u64) +7", 7),
    ] {
        with_operand(text, |kind| assert_eq!(*kind, OperandKind::Integer(value as i64 as u64), "{text}"));
    }
}

#[test]
fn doubtful_constants_have_no_value() {
    for text in [
        "-8 / 2",
        "-1 >> 1",
        "-1 < 1",
        "1 / 0",
        "1 << 64",
        "0x10000000000000000",
        "1.5 + 1",
        "-0f3F800000",
        "09",
    ] {
        with_operand(text, |kind| assert_eq!(*kind, OperandKind::Other(Vec::new()), "{text}"));
    }
}

#[test]
fn simple_operands() {
    for (text, expected) in [
        ("0F3f800000", OperandKind::Float32(0x3f80_0000)),
        ("0d3FF0000000000000", OperandKind::Float64(1f64.to_bits())),
        ("-1.5e-1", OperandKind::Float64((-0.15f64).to_bits())),
        (".5", OperandKind::Float64(0.5f64.to_bits())),
        ("_", OperandKind::Sink),
        ("_x$1", OperandKind::Name(name("_x$1"))),
        ("%tid.x", OperandKind::Name(Name { text: "%tid", selector: Some("x") })),
        ("! %p1", OperandKind::Not(name("%p1"))),
        ("table+8", OperandKind::Offset(name("table"), 8)),
        ("[ %rd1 + -4 ]", OperandKind::Address(Some(name("%rd1")), -4)),
        ("[64]", OperandKind::Address(None, 64)),
        ("table[%r1+1]", OperandKind::Other(vec![name("table"), name("%r1")])),
    ] {
        with_operand(text, |kind| assert_eq!(*kind, expected, "{text}"));
    }
}

#[test]
fn compound_operands() {
    with_operand("{a, _, 1}", |kind| assert!(matches!(kind, OperandKind::Vector(lanes) if lanes.len() == 3)));
    with_operand("{a, b}|p", |kind| assert!(matches!(kind, OperandKind::Pair(_))));
    with_operand("[t, s, {x, y}]", |kind| {
        assert!(matches!(kind, OperandKind::Coordinates(parts) if parts.len() == 3))
    });
}

#[test]
fn declarations_and_headers() {
    let ptx = ".version 9.1 .target sm_100f, debug .address_size 64
        .extern .shared .align 16 .v2 .f32 a[][3], b<2>;
        .func g;
        .entry k(.param .align 8 .u64 .ptr.global.align 32 p, .param .u64 .ptr q) .reqntid 8, 4 .pragma \"x\"; {}";
    let module = Module::parse(ptx.as_bytes()).unwrap();
    assert_eq!(
        (module.version, module.architecture(), module.is_debug(), module.address_size),
        ((9, 1), 100, true, 64)
    );

    let shared = &module.variables[0];
    assert_eq!(
        (shared.space, shared.ty, shared.lanes, shared.alignment),
        (Space::Shared, Some(Type::new(Kind::Float, 32)), 2, Some(16))
    );
    assert_eq!(
        (&shared.variables[0].dimensions[..], shared.variables[1].count),
        (&[None, Some(3)][..], Some(2))
    );

    let [prototype, kernel] = &module.functions[..] else { panic!("{module:?}") };
    assert_eq!((prototype.is_kernel, prototype.body, kernel.is_kernel), (false, None, true));
    let alignments =
        kernel.parameters.iter().map(|parameter| (parameter.alignment, parameter.pointee_alignment));
    assert_eq!(alignments.collect::<Vec<_>>(), [(Some(8), Some(32)), (None, Some(4))]);
    assert_eq!((kernel.directives[0].name, &kernel.directives[0].values[..]), ("reqntid", &[8, 4][..]));
}

#[test]
fn a_deletion_takes_its_line_only_if_nothing_else_is_on_it() {
    for (body, expected) in [
        ("a;\n\tx;\nb;", "a;\nb;"),
        ("a;\r\n\tx; x;  \r\nb;", "a;\r\nb;"),
        ("a; x;\nb;", "a;\nb;"),
        ("\n\tx; b;", "\n\tb;"),
        ("\n\tx; // why\n", "\n\t// why\n"),
        ("\nL: x;\n", "\nL:\n"),
    ] {
        let module_of = |body: &str| format!("{HEADER}.func f() {{{body}}}");
        let ptx = module_of(body);
        let delete = |(start, _): (usize, &str)| Edit {
            span: Span { start: start as u32, end: start as u32 + 2 },
            text: Vec::new(),
        };
        let edits: Vec<Edit> = ptx.match_indices("x;").map(delete).collect();
        assert_eq!(
            String::from_utf8(Module::parse(ptx.as_bytes()).unwrap().print(&edits)).unwrap(),
            module_of(expected)
        );
    }
}

#[test]
fn modifiers_with_colons_and_digits() {
    for (written, mnemonic) in [
        ("tcgen05.ld.min.sp::2:4.abs.f32", "tcgen05.ld.min.sp::2:4.abs.f32"),
        ("tcgen05.ld .32x32b .sp::2:4", "tcgen05.ld.32x32b.sp::2:4"),
        ("tex .2d .v4.f32.s32", "tex.2d.v4.f32.s32"),
        ("cp.async.bulk.im2col::w::128", "cp.async.bulk.im2col::w::128"),
    ] {
        let ptx = format!("{HEADER}.func f() {{ L:{written} a; op .5; }}");
        let module = Module::parse(ptx.as_bytes()).unwrap();
        let statements = module.statements(module.functions[0].body.unwrap()).unwrap();
        let instructions = statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Instruction(it) => Some((&*it.mnemonic, it.operands.len())),
            _ => None,
        });
        assert_eq!(Vec::from_iter(instructions), [(mnemonic, 1), ("op", 1)]);
    }
}
