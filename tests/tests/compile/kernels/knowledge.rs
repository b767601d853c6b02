//! What flags, attributes and metadata let the optimizer erase.

use ptx_opt_tests::ir::compile;

/// In each body, `PROMISE` stands for what makes an instruction needless. `%index` is then used in an address.
#[test]
fn each_promise_removes_work() {
    for (promise, body, needless) in [
        ("noundef range(i32 0, 200)", "%v = call PROMISE i32 @any()\n%index = and i32 %v, 255", "and.b32"),
        (", !range !{i32 0, i32 9}", "%v = load i32, ptr %p PROMISE\n%index = and i32 %v, 15", "and.b32"),
        (
            "call void @llvm.assume(i1 %c)",
            "%c = icmp ult i32 %x, 16\nPROMISE\n%index = and i32 %x, 15",
            "and.b32",
        ),
        (
            "call void @llvm.assume(i1 true) [\"align\"(ptr %p, i64 16)]",
            "PROMISE\n%v = ptrtoint ptr %p to i32\n%index = and i32 %v, -16",
            "and.b32",
        ),
        ("nuw", "%v = add PROMISE i32 %x, 8\n%index = call i32 @llvm.umax.i32(i32 %v, i32 8)", "max.u32"),
        (
            "nsw",
            "%u = lshr i32 %x, 1\n%v = add PROMISE i32 %u, 8\n%index = call i32 @llvm.smax.i32(i32 %v, i32 0)",
            "max.s32",
        ),
        ("exact", "%v = lshr PROMISE i32 %x, 2\n%u = and i32 %x, -4\n%index = add i32 %u, %v", "and.b32"),
        ("exact", "%index = sdiv PROMISE i32 %x, 12", "shr.u32"),
        ("disjoint", "%v = or PROMISE i32 %x, 3\n%u = and i32 %x, -4\n%index = mul i32 %u, %v", "and.b32"),
        (
            "nneg",
            "%v = zext PROMISE i32 %x to i64\n%q = getelementptr i8, ptr %other, i64 %v\nstore i8 0, ptr %q\n\
             %index = call i32 @llvm.smax.i32(i32 %x, i32 0)",
            "max.s32",
        ),
    ] {
        for text in [promise, ""] {
            let ir = format!(
                "declare i32 @any() willreturn\ndefine void @f(ptr %p, ptr %other, i32 %x) {{\n{}\n\
                 %to = getelementptr i8, ptr %p, i32 %index\nstore i8 1, ptr %to\nret void\n}}",
                body.replace("PROMISE", text)
            );
            let ptx = compile(&ir);
            assert_eq!(ptx.contains(needless), text.is_empty(), "{ir}\n{ptx}");
        }
    }
}

#[test]
fn a_flag_whose_poison_may_go_unused_promises_nothing() {
    let ptx = compile(
        "define i32 @f(i32 %x, i1 %c) {\n%v = lshr exact i32 %x, 2\n%u = and i32 %x, -4\n\
         %r = select i1 %c, i32 %v, i32 %u\nret i32 %r\n}",
    );
    assert!(ptx.contains("and.b32") && ptx.contains("-4"), "{ptx}");
}
