//! Which gathers and scatters are converted, and what is said of the rest.

use ptx_opt::{Culprit, Emit};

use super::{assert_has, compile};

const GATHER: &str = "%v = call <32 x i16> @llvm.masked.gather.v32i16.v32p0(<32 x ptr> align 2 %at, <32 x i1> %m, <32 x i16> poison)";
const SCATTER: &str = "call void @llvm.masked.scatter.v32i16.v32p0(<32 x i16> zeroinitializer, <32 x ptr> align 2 %at, <32 x i1> %m)";

/// In the body, `V` is a vector of words, `STEPS` counts from 0, and `SPLAT %x` defines `%xs`.
fn function(bytes: u32, body: &str) -> String {
    let steps = Vec::from_iter((0..32).map(|lane| format!("i32 {lane}"))).join(", ");
    let splat = "%one = insertelement V poison, i32 %x, i32 0\n%xs = shufflevector V %one, V poison, V zeroinitializer";
    let body =
        body.replace("SPLAT %x", splat).replace("STEPS", &format!("<{steps}>")).replace('V', "<32 x i32>");
    format!(
        "@table = global [100 x i16] zeroinitializer\n\
         define void @f(ptr %other, ptr dereferenceable({bytes}) %p, <32 x i32> %i, <32 x i1> %m, i32 %n) {{\n\
         entry:\n{body}\nret void\n}}\n"
    )
}

fn remark(source: &str, vtcm: &[&str]) -> String {
    let compiled = compile(source, Emit::Hvx, vtcm).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let ([note], output) = (&compiled.notes[..], String::from_utf8(compiled.output).unwrap()) else {
        panic!("one remark")
    };
    assert_eq!(
        (output.contains("llvm.hexagon"), output.contains("llvm.masked")),
        (note.contains("becomes"), note.contains("stays"))
    );
    compile(&output, Emit::Llvm, &[]).unwrap_or_else(|error| panic!("{error}\n{output}"));
    note.clone()
}

/// Each gives the least number of bytes that is enough.
#[test]
fn every_enabled_offset_must_be_proved_inside() {
    let access = format!("%at = getelementptr i16, ptr %p, V %j\n{GATHER}");
    for (bytes, body) in [
        (512, format!("%j = and V %i, splat (i32 255)\n{access}")),
        (20, format!("%j = urem V %i, splat (i32 10)\n{access}")),
        (22, format!("%j = call V @llvm.umin.v32i32(V %i, V splat (i32 10))\n{access}")),
        (
            200,
            format!(
                "%j = add V %i, zeroinitializer\n%c = icmp ult V %j, splat (i32 100)\n{}",
                access.replace("%m", "%c")
            ),
        ),
        (
            80,
            format!(
                "%x = add i32 %n, 0\n%c = icmp ult i32 %x, 9\ncall void @llvm.assume(i1 %c)\nSPLAT %x\n%j = add V %xs, STEPS\n{access}"
            ),
        ),
        (
            80,
            format!(
                "%x = add i32 %n, 0\n%c = icmp ugt i32 %x, 8\nbr i1 %c, label %end, label %in\n\
                 in:\nSPLAT %x\n%j = add V %xs, STEPS\n{access}\nbr label %end\nend:"
            ),
        ),
        (
            1024,
            format!(
                "br label %loop\nloop:\n%x = phi i32 [0, %entry], [%next, %loop]\nSPLAT %x\n%j = or V %xs, STEPS\n{access}\n\
                 %next = add i32 %x, 32\n%c = icmp ult i32 %next, 512\nbr i1 %c, label %loop, label %end\nend:"
            ),
        ),
        (
            20,
            format!(
                "%c = icmp ult V %i, splat (i32 10)\n%j = select <32 x i1> %c, V %i, V zeroinitializer\n{access}"
            ),
        ),
        (
            22,
            format!(
                "%low = icmp slt V %i, zeroinitializer\n%high = icmp sgt V %i, splat (i32 10)\n%c = or <32 x i1> %low, %high\n\
                 %j = select <32 x i1> %c, V zeroinitializer, V %i\n{access}"
            ),
        ),
        (66, format!("%j = call V @llvm.ctpop.v32i32(V %i)\n{access}")),
        (66, format!("%j = call V @llvm.cttz.v32i32(V %i, i1 false)\n{access}")),
        (
            258,
            format!("%s = ashr V %i, splat (i32 24)\n%j = call V @llvm.abs.v32i32(V %s, i1 false)\n{access}"),
        ),
        (
            24,
            format!(
                "%s = and V %i, splat (i32 15)\n%j = call V @llvm.usub.sat.v32i32(V %s, V splat (i32 4))\n{access}"
            ),
        ),
        (
            516,
            format!("%j = bitcast <128 x i8> <{}> to V\n{access}", ["i8 1, i8 1, i8 0, i8 0"; 32].join(", ")),
        ),
        (
            304,
            format!(
                "%c = icmp ult V %i, splat (i32 100)\n%a = add V %i, splat (i32 1)\n%b = mul V %a, splat (i32 3)\n\
                 %d = add V %b, splat (i32 1)\n%e = lshr V %d, splat (i32 1)\n%j = add V %e, splat (i32 1)\n{}",
                access.replace("%m", "%c")
            ),
        ),
        (
            1984,
            format!(
                "br label %loop\nloop:\n%x = phi i64 [32, %entry], [%next, %loop]\n%j = phi V [STEPS, %entry], [%on, %loop]\n{access}\n\
                 %on = add V %j, splat (i32 64)\n%next = add i64 %x, 32\n%c = icmp eq i64 %next, 544\nbr i1 %c, label %end, label %loop\nend:"
            ),
        ),
        (
            164,
            format!(
                "%far = getelementptr i8, ptr %p, i32 100\n%c = icmp eq i32 %n, 0\n%q = select i1 %c, ptr %p, ptr %far\n\
                 %at = getelementptr i16, ptr %q, V STEPS\n{GATHER}"
            ),
        ),
    ] {
        assert_has(&remark(&function(bytes, &body), &["param1"]), "becomes `vgathermhq`");
        assert_has(&remark(&function(bytes - 1, &body), &["param1"]), "not proved to lie inside");
    }
}

#[test]
fn a_remark_names_the_missing_fact() {
    let at =
        |base| format!("%j = and V %i, splat (i32 63)\n%at = getelementptr i16, ptr {base}, V %j\n{GATHER}");
    let either = format!("%c = icmp eq i32 %n, 0\n%q = select i1 %c, ptr %p, ptr %other\n{}", at("%q"));
    let frozen = at("%p")
        .replace("%j = and", "%r = load V, ptr %other, !range !{i32 0, i32 9}\n%j = freeze V %r\n%k = and");
    let both = &["param0", "param1"][..];
    for (body, vtcm, expected) in [
        (at("%p"), &[][..], "line 6: this gather stays, because no `--vtcm` says that `param1` lies in VTCM"),
        (at("%p"), &["f:param1"], "becomes"),
        (at("@table"), both, "that `table` lies in VTCM"),
        (at("@table"), &["@table"], "becomes"),
        (at("getelementptr (i16, ptr @table, i32 37)"), &["table"], "from 74 to 200, which is not proved"),
        (at("%other"), both, "over 128 bytes"),
        (at("%other").replace("i32 63", "i32 -1"), both, "inside one page; give the size of the table"),
        (
            at("%other").replace("i32 63", "i32 -1"),
            &["param0=70000"],
            "over 70000 bytes, with 32-bit offsets",
        ),
        (at("%other"), &["param0=70000"], "over 128 bytes"),
        (at("%other"), &["param0=1"], "no table in one page"),
        (
            at("%other").replace("and V %i, splat (i32 63)", "or V %i, splat (i32 -64)"),
            &["param0=512"],
            "all negative",
        ),
        (either, both, "not known to come from one parameter"),
        (at("%p").replace("and V", "srem V"), both, "from -124 to 124"),
        (frozen, both, "not proved to lie inside"),
        (at("%p").replace("align 2", "align 1"), both, "not known to be multiples of 2"),
        (at("%p").replace("i16", "i64"), both, "HVX has none for `<32 x i64>`"),
        (at("%p").replace("%m", "zeroinitializer"), both, "no lane is ever enabled"),
    ] {
        assert_has(&remark(&function(4096, &body), vtcm), expected);
    }
}

#[test]
fn an_assumption_gives_the_size_of_a_table() {
    let assuming = |fact: &str, base: &str, mask: i32| {
        let body = format!(
            "%j = and V %i, splat (i32 {mask})
%at = getelementptr i16, ptr {base}, V %j
{GATHER}"
        );
        let mut options = ptx_opt::CompileOptions::default();
        let vtcm = if base == "%p" { "param1" } else { "param0" };
        (options.emit, options.vtcm, options.optimize.assume) =
            (Emit::Hvx, vec![vtcm.into()], vec![fact.into()]);
        ptx_opt::compile(function(4096, &body), &options)
    };
    for (fact, base, mask, expected) in [
        ("f:dereferenceable(param0, 512)", "%other", -1, "over 512 bytes"),
        ("*:dereferenceable(param0, 512)", "%other", -1, "over 512 bytes"),
        // A true fact must not cut off what is proved, or known to be there.
        ("dereferenceable(param0, 16)", "%other", 255, "over 512 bytes"),
        ("dereferenceable(param1, 16)", "%p", -1, "over 4096 bytes"),
    ] {
        assert_has(&assuming(fact, base, mask).unwrap().notes[0], expected);
    }
    for (fact, reason) in
        [("dereferenceable(param1, 512)", "no `--vtcm` says"), ("param0 % 2 == 0", "for HVX")]
    {
        let error = assuming(fact, "%other", -1).unwrap_err();
        assert_has(&error.message, reason);
        assert_eq!(error.culprit, Culprit::Assumption(0));
    }
}

#[test]
fn a_function_for_a_processor_without_gathers_stays() {
    for (processor, features, expected) in [
        ("hexagonv66", "+hvxv66,+hvx-length64b", "for vectors of 64 bytes"),
        ("hexagonv62", "+hvxv62,+hvx-length128b", "is for v62"),
        ("hexagonv66", "+hvxv60,+hvx-length128b", "is for v60"),
        ("hexagonv60", "+hvx,+hvx-length128b", "is for v60"),
        ("hexagonv62", "", "is for v62"),
        ("hexagonv68", "+hvxv68,+hvx-length128b,-hvxv65", "is for v64"),
        ("hexagonv68", "+v68,-long-calls", "do not include HVX"),
        ("hexagonv68", "+hvxv68,+hvx-length128b,-hvx", "do not include HVX"),
        ("hexagonv65", "+hvxv60,+hvxv62,+hvxv65,+hvx-length128b", "becomes"),
        ("hexagonv73", "+hvx-length128b,+hvxv73,+v73,-long-calls", "becomes"),
    ] {
        let source = function(64, &format!("%at = getelementptr i16, ptr %p, V STEPS\n{GATHER}")).replace(
            "%n) {",
            &format!(r#"%n) "target-cpu"="{processor}" "target-features"="{features}" {{"#),
        );
        assert_has(&remark(&source, &["param1"]), expected);
    }
}

#[test]
fn offsets_follow_the_layout_of_hexagon() {
    let body = format!(
        "%q = getelementptr {{ i8, i128, i16 }}, ptr %p, i32 0, i32 2\n%at = getelementptr i16, ptr %q, V STEPS\n{GATHER}"
    );
    assert_has(&remark(&function(4, &body), &["param1"]), "from 24 to 86");
    for layout in ["e-p:64:64-i64:64", "e-p:32:32-i64:64-i128:128"] {
        let source = format!("target datalayout = \"{layout}\"\n{}", function(4, &body));
        assert_has(&compile(&source, Emit::Hvx, &[]).unwrap_err().message, "data layout arranges");
    }
}

#[test]
fn a_use_of_a_mask_that_llvm_would_get_wrong_is_refused() {
    for (body, what) in [
        ("call void @llvm.masked.compressstore.v32i32(V %i, ptr %p, <32 x i1> %m)", "compressstore"),
        ("%pair = load { i32, <32 x i1> }, ptr %p", "a mask in a struct"),
        ("%long = load <130 x i1>, ptr %p", "fills no whole bytes"),
        ("call void @llvm.masked.store.v32i1.p0(<32 x i1> %m, ptr align 4 %p, <32 x i1> %m)", "of bits"),
    ] {
        let error = compile(&function(4, body), Emit::Hvx, &[]).unwrap_err();
        assert_has(&error.message, what);
        assert_eq!(error.line, 4);
    }
}

#[test]
fn offsets_have_16_bits_only_if_they_fit() {
    for (limit, mnemonic) in [(32_768, "`vgathermhq`"), (32_769, "`vgathermhwq`")] {
        let body =
            format!("%j = urem V %i, splat (i32 {limit})\n%at = getelementptr i16, ptr %p, V %j\n{GATHER}");
        assert_has(&remark(&function(1 << 20, &body), &["param1"]), mnemonic);
    }
}

#[test]
fn a_scatter_compares_only_lanes_that_may_clash() {
    for (indices, ending) in [
        ("%j = and V %i, splat (i32 63)", "31 comparisons, since its lanes are not proved to differ"),
        ("%j = and V STEPS, splat (i32 7)", "3 comparisons, since its lanes are not proved to differ"),
        ("%x = and i32 %n, 255\nSPLAT %x\n%j = add V %xs, STEPS", "offsets"),
        ("%row = and V %i, splat (i32 224)\n%j = or V %row, STEPS", "offsets"),
    ] {
        let body = format!("{indices}\n%at = getelementptr i16, ptr %p, V %j\n{SCATTER}");
        let remark = remark(&function(4096, &body), &["param1"]);
        assert!(remark.ends_with(ending), "{remark}");
    }
}

#[test]
fn a_name_that_fits_nothing_and_another_machine_are_errors() {
    for name in ["param2", "param9", "g:param1", "f", "tabel", ""] {
        assert_eq!(
            compile(&function(4, ""), Emit::Hvx, &[name]).unwrap_err().culprit,
            Culprit::Target,
            "{name}"
        );
    }
    let error = compile("target triple = \"nvptx64-nvidia-cuda\"", Emit::Hvx, &[]).unwrap_err();
    assert_has(&error.message, "not for Hexagon");
}
