//! Input that is refused, and what is said about it.

use super::{llvm_function, mlir_function, refusal};

#[test]
fn faulty_llvm_instructions_are_named_with_their_place() {
    for (source, expected) in [
        ("%x = add i32 %a", "3:1: expected `,`, found `ret`"),
        ("%x = add i32 %a, %b", "2:18: `%b` is not defined"),
        ("%x = add i64 %a, 1", "2:14: `%a` has type `i32`, but `i64` is needed here"),
        ("%a = add i32 1, 2", "2:1: `%a` is defined twice"),
        ("%x = add i8 1, 256", "2:16: expected a value of type `i8`, found `256`"),
        ("%x = add exact i32 %a, 1", "2:1: `add` cannot be `exact`"),
        ("%x = fadd i32 %a, %a", "2:1: `fadd` needs two floats of one type, but has `i32`, `i32`"),
        (
            "%x = fadd float 1.0, 0x3FB999999999999A",
            "2:22: expected a value of type `float`, found `0x3FB999999999999A`",
        ),
        (
            "%x = trunc i32 %a to i64",
            "2:1: `trunc` needs an integer and a narrower one, but has `i32` to `i64`",
        ),
        ("%x = frobnicate i32 %a", "2:6: `frobnicate` is not an instruction"),
        ("%x = store i32 %a, ptr %p", "2:1: this instruction gives no value to name"),
        (
            "%x = add i32 %y, 1\n%y = add i32 %a, 1",
            "2:1: this uses a value that is not computed on every path to it",
        ),
        ("br label %nowhere\nnext:", "2:10: the label `nowhere` is not defined"),
        ("next:\nlater:", "3:1: the block before this does not end with a branch or a return"),
        ("%x = phi i32", "2:1: the first block cannot have a `phi`"),
        (
            "br label %b\nb: %x = phi i32 [ 1, %b ]",
            "3:4: a `phi` needs one value from each block that branches to it, and no other",
        ),
        (
            "switch i32 %a, label %b [ i32 1, label %b i32 1, label %b ]\nb:",
            "2:1: the cases of a `switch` must be different constants",
        ),
        ("ret i32 %a", "2:1: this function returns `void`"),
        (
            "%x = load i32, ptr %p, align 3",
            "2:30: an alignment must be a positive power of two up to 2^32, not 3",
        ),
        ("%x = load atomic i32, ptr %p release, align 4", "2:1: this `load` cannot be `release`"),
        (
            "%x = getelementptr { i8, i8 }, ptr %p, i32 0, i32 2",
            "2:1: `getelementptr` needs indices within its type, with a constant `i32` for each field, but has `ptr`, `i32`, `i32`",
        ),
        (
            "%x = getelementptr { i8, i8 }, ptr %p, i32 0, i64 1",
            "2:1: `getelementptr` needs indices within its type, with a constant `i32` for each field, but has `ptr`, `i32`, `i64`",
        ),
        (
            "%x = extractvalue <4 x i32> %v, 0",
            "2:1: `extractvalue` needs indices within a struct or an array, but has `<4 x i32>`",
        ),
        ("call void @g()", "2:11: `@g` is not defined"),
        ("%x = load i32, ptr %p, !tbaa !7", "2:30: this metadata is not defined"),
        ("%x = é", "2:6: expected an instruction, found the byte 0xc3"),
        ("/* open", "2:1: this comment is not closed"),
        ("call void asm \"open", "2:15: this string is not closed"),
        ("%x = add i256 1, 2", "2:10: `i256` is not supported: integers have 1 to 128 bits"),
        ("%x = load fp128, ptr %p", "2:11: the type `fp128` is not supported"),
        ("%x = load <vscale x 4 x i32>, ptr %p", "2:12: a scalable vector is not supported"),
        ("%x = va_arg ptr %p, i32", "2:6: `va_arg` is not supported"),
        ("invoke void @f() to label %a unwind label %b", "2:1: `invoke` is not supported"),
        ("call void %p() [ \"deopt\"() ]", "2:18: the operand bundle `deopt` is not supported"),
        ("store i64 mul (i64 1, i64 2), ptr %p", "2:11: `mul` in a constant is not supported"),
        ("store i64 zext (i32 1 to i64), ptr %p", "2:11: `zext` in a constant is not supported"),
        ("store ptr blockaddress(@f, %b), ptr %p", "2:11: `blockaddress` in a constant is not supported"),
    ] {
        assert_eq!(refusal(llvm_function(source)), expected);
    }
}

#[test]
fn llvm_masked_accesses_and_promises_are_checked() {
    for (source, expected) in [
        (
            "%x = load ptr, ptr %p, !dereferenceable !{i64 -1}",
            "2:24: `!dereferenceable` must not be negative",
        ),
        (
            "%x = load ptr, ptr %p, !dereferenceable !{}",
            "2:24: `!dereferenceable` must be exactly one constant integer, an `i64`",
        ),
        (
            "%x = load ptr, ptr %p, !dereferenceable !{i64 4, i64 8}",
            "2:24: `!dereferenceable` must be exactly one constant integer, an `i64`",
        ),
        (
            "%x = load ptr, ptr %p, !dereferenceable !{!\"4\"}",
            "2:24: `!dereferenceable` must be exactly one constant integer, an `i64`",
        ),
        (
            "%x = load ptr, ptr %p, !dereferenceable !{double 4.0}",
            "2:24: `!dereferenceable` must be exactly one constant integer, an `i64`",
        ),
        (
            "%x = load ptr, ptr %p, !dereferenceable !{i64 undef}",
            "2:24: `!dereferenceable` must be exactly one constant integer, an `i64`",
        ),
        (
            "%x = load ptr, ptr %p, !dereferenceable !{i32 4}",
            "2:24: `!dereferenceable` must be exactly one constant integer, an `i64`",
        ),
        (
            "%x = inttoptr i32 %a to ptr, !dereferenceable_or_null !{i64 -8}",
            "2:30: `!dereferenceable_or_null` must not be negative",
        ),
        (
            "%x = load i64, ptr %p, !dereferenceable !{i64 4}",
            "2:24: `!dereferenceable` belongs on a `load` of a pointer, or on an `inttoptr`",
        ),
        (
            "%x = call ptr %p(), !dereferenceable !{i64 4}",
            "2:21: `!dereferenceable` belongs on a `load` of a pointer, or on an `inttoptr`",
        ),
        (
            "%x = load i32, ptr %p, !range !{i32 1}",
            "2:24: `!range` must be pairs of different constants of the result's type",
        ),
        (
            "call void %p(ptr dereferenceable(-4) %p)",
            "2:34: expected a whole number from 0 to 2^64 - 1, found `-4`",
        ),
        ("call void %p(i32 dereferenceable(4) %a)", "2:1: this `dereferenceable` does not apply to `i32`"),
        (
            "%x = call <4 x i32> @llvm.masked.load(ptr %p, i32 3, <4 x i1> %m, <4 x i32> %v)",
            "2:21: an alignment must be a positive power of two up to 2^32, not 3",
        ),
        (
            "%x = call <4 x i32> @llvm.masked.load(ptr %p, i32 %a, <4 x i1> %m, <4 x i32> %v)",
            "2:21: the alignment must be a constant `i32`",
        ),
        (
            "%x = call <4 x i32> @llvm.masked.load(ptr %p, <4 x i1> %m)",
            "2:21: this takes 3 arguments, or 4 with the alignment, not 2",
        ),
        (
            "%x = call <4 x i64> @llvm.masked.load(ptr %p, <4 x i1> %m, <4 x i32> %v)",
            "2:21: with these arguments the result is `<4 x i32>`, not `<4 x i64>`",
        ),
        (
            "%x = call <4 x i32> @llvm.masked.gather(ptr %p, <4 x i1> %m, <4 x i32> %v)",
            "2:1: a masked gather needs a pointer for each lane, but has `ptr`, `<4 x i1>`, `<4 x i32>`",
        ),
        (
            "call void @llvm.masked.store(<4 x i32> %v, ptr %p, <2 x i1> undef)",
            "2:1: a masked store needs a mask of `i1` in the shape of its value, but has `<4 x i32>`, `ptr`, `<2 x i1>`",
        ),
    ] {
        assert_eq!(refusal(llvm_function(source)), expected);
    }
}

#[test]
fn faulty_llvm_globals_are_named_with_their_place() {
    for (source, expected) in [
        ("@g = global i32 0\n@g = global i32 1", "2:1: `@g` is defined twice"),
        ("@g = global [2 x i8] c\"abc\"", "1:22: this has 3 bytes, so it is no `[2 x i8]`"),
        ("@g = global [2 x i8] [i8 1]", "1:22: `[2 x i8]` has 2 members"),
        ("@g = global %missing zeroinitializer", "1:13: this type is not defined"),
        ("%t = type opaque\n@g = global %t undef", "2:1: `%t` has no size"),
        ("%t = type { %t }", "1:1: this type holds itself, or nests deeper than the limit of 100"),
        (
            "@g = addrspace(1) global i32 0\n@h = global ptr @g",
            "1:1: `@g` is in address space 1, but is used as `ptr`",
        ),
        ("@g = alias i32, ptr @h", "1:6: `alias` is not supported"),
        ("@g = thread_local global i32 0", "1:6: `thread_local` is not supported"),
        ("define ptx_kernel i32 @f() { ret i32 0 }", "1:23: a kernel cannot return a value"),
        (
            "define amdgpu_kernel void @f() { ret void }",
            "1:8: the calling convention `amdgpu_kernel` is not supported",
        ),
        ("declare void @f() addrspace(1)", "1:14: a function outside address space 0 is not supported"),
        ("define void @llvm.trap() { ret void }", "1:13: an intrinsic cannot have a body"),
        ("define void @f() {", "1:19: expected an instruction, but the file ends here"),
        ("target datalayout = \"E-p:64:64\"", "1:1: a big-endian data layout is not supported"),
        ("target datalayout = \"e-i64:32\"", "1:1: `i64:32` in a data layout is not supported"),
        ("!\"odd name\" = !{}", "1:1: expected the name of some metadata, found `!`"),
        (".version 8.0", "1:1: this is PTX: optimize it without `compile`"),
        (
            "#include <cuda.h>",
            "1:1: this is CUDA source: compile it with `clang -S -emit-llvm --cuda-device-only`",
        ),
    ] {
        assert_eq!(refusal(source), expected);
    }
}

#[test]
fn faulty_mlir_operations_are_named_with_their_place() {
    for (source, expected) in [
        ("%x = llvm.add %a : i32", "3:18: expected `,`, found `:`"),
        ("%x = llvm.add %a, %a : i64", "3:15: `%a` has type `i32`, but `i64` is needed here"),
        ("%x = llvm.add %a, %b : i32", "3:19: `%b` is not defined"),
        (
            "%x = arith.addi %a, %a : i32",
            "3:6: `arith.addi` is not supported: convert it to the `llvm`, `nvvm` or `ptr` dialect",
        ),
        ("%x = llvm.va_arg %q : (!llvm.ptr) -> i32", "3:6: `llvm.va_arg` is not supported"),
        (
            "%x = llvm.intr.vector.extract %v[0] : vector<2xi32> from vector<4xi32>",
            "3:6: `llvm.intr.vector.extract` is not supported",
        ),
        ("%x = nvvm.barrier #nvvm.reduction<and> %a -> i32", "3:19: a barrier that reduces is not supported"),
        ("llvm.call @f() [\"deopt\"()] : () -> ()", "3:16: an operand bundle is not supported"),
        (
            "llvm.call_intrinsic \"llvm.masked.store\"() : () -> ()",
            "3:1: this use of the intrinsic `@llvm.masked.store` is not supported",
        ),
        ("%x = llvm.icmp \"less\" %a, %a : i32", "3:6: the attribute `predicate` is missing or malformed"),
        ("%x = llvm.mlir.constant(1.5 : f32) : i32", "3:6: this is not a value of type `i32`"),
        (
            "%x = llvm.mlir.constant(dense<[1, 2, 3]> : vector<3xi32>) : vector<4xi32>",
            "3:6: this is not a value of type `vector<4xi32>`",
        ),
        (
            "%x = llvm.mlir.constant(dense_resource<blob> : vector<4xi32>) : vector<4xi32>",
            "3:25: `dense_resource` is not supported",
        ),
        (
            "%x = llvm.mlir.undef : vector<2x2xi32>",
            "3:33: a vector of more than one dimension is not supported",
        ),
        ("%x = llvm.mlir.undef : tensor<4xi32>", "3:24: the type `tensor` is not supported"),
        (
            "%x = llvm.mlir.undef : !ptr.ptr<#ptr.generic_space>",
            "3:33: a memory space other than `#llvm.address_space` and `#nvvm.memory_space` is not supported",
        ),
        ("%x = llvm.mlir.undef : !missing", "3:24: the alias `!missing` is not defined"),
        ("%x = llvm.alloca %a x f128 : (i32) -> !llvm.ptr", "3:23: the type `f128` is not supported"),
        ("%x = llvm.store %a, %q : i32, !llvm.ptr", "3:1: this operation gives no value to name"),
        (
            "llvm.br ^b(%a : i32)\n^b(%x: i64):",
            "3:9: these arguments do not have the types that the block takes",
        ),
        ("%x = \"llvm.add\"(%a, %a) : (i32) -> i32", "3:27: there must be a type for each operand: 2, not 1"),
        ("%x = \"llvm.add\"(%a, %a) : (i32, i32) -> i64", "3:6: the result of this has type `i32`"),
        (
            "%x = \"llvm.load\"(%q) <{ordering = 3 : i64}> : (!llvm.ptr) -> i32",
            "3:6: the attribute `ordering` is missing or malformed",
        ),
    ] {
        assert_eq!(refusal(mlir_function(source)), expected);
    }
}

#[test]
fn mlir_masked_accesses_and_promises_are_checked() {
    for (source, expected) in [
        (
            "%x = ptr.masked_load %p, %m, %v alignment = 0 : !g -> vector<4xi32>",
            "3:6: an alignment must be a positive power of two up to 2^32, not 0",
        ),
        (
            "%x = ptr.gather %each, %m, %v alignment = 12 : vector<4x!g> -> vector<4xi32>",
            "3:6: an alignment must be a positive power of two up to 2^32, not 12",
        ),
        (
            "ptr.masked_store %v, %p, %m alignment = -4 : vector<4xi32>, !g",
            "3:1: an alignment must be a positive power of two up to 2^32, not -4",
        ),
        (
            "\"ptr.scatter\"(%v, %each, %m) <{alignment = [3]}> : (vector<4xi32>, vector<4x!g>, vector<4xi1>) -> ()",
            "3:1: an alignment must be a positive power of two up to 2^32, not 3",
        ),
        (
            "%x = ptr.masked_load %p, %v, %v : !g -> vector<4xi32>",
            "3:26: `%v` has type `vector<4xi32>`, but `vector<4xi1>` is needed here",
        ),
        (
            "%x = ptr.masked_load %p, %m, %v : !g -> vector<4xf32>",
            "3:30: `%v` has type `vector<4xi32>`, but `vector<4xf32>` is needed here",
        ),
        (
            "%x = ptr.masked_load %each, %m, %v : vector<4x!g> -> vector<4xi32>",
            "3:6: a masked load needs one pointer, but has `vector<4x!llvm.ptr<1>>`, `vector<4xi1>`, `vector<4xi32>`",
        ),
        (
            "%x = ptr.gather %p, %m, %v : !g -> vector<4xi32>",
            "3:6: a masked gather needs a pointer for each lane, but has `!llvm.ptr<1>`, `vector<4xi1>`, `vector<4xi32>`",
        ),
        (
            "%two = llvm.mlir.undef : vector<2x!g>\nptr.scatter %v, %two, %m : vector<4xi32>, vector<2x!g>",
            "4:1: a masked scatter needs a pointer for each lane, but has `vector<4xi32>`, `vector<2x!llvm.ptr<1>>`, `vector<4xi1>`",
        ),
        (
            "%two = llvm.mlir.undef : vector<2xi32>\nptr.masked_store %two, %p, %m : vector<2xi32>, !g",
            "4:28: `%m` has type `vector<4xi1>`, but `vector<2xi1>` is needed here",
        ),
        (
            "%x = \"ptr.gather\"(%each, %v, %v) : (vector<4x!g>, vector<4xi32>, vector<4xi32>) -> vector<4xi32>",
            "3:6: a masked gather needs a mask of `i1` in the shape of its value, but has `vector<4x!llvm.ptr<1>>`, `vector<4xi32>`, `vector<4xi32>`",
        ),
        (
            "%x = \"ptr.masked_load\"(%p, %m) : (!g, vector<4xi1>) -> vector<4xi32>",
            "3:6: a masked load needs three operands, but has `!llvm.ptr<1>`, `vector<4xi1>`",
        ),
        (
            "%x = llvm.inttoptr %a dereferenceable<bytes = -4> : i32 to !llvm.ptr",
            "3:6: `!dereferenceable` must not be negative",
        ),
        (
            "%x = llvm.inttoptr %a dereferenceable<mayBeNull = true> : i32 to !llvm.ptr",
            "3:6: the attribute `dereferenceable` is missing or malformed",
        ),
        (
            "%x = llvm.load %q dereferenceable<bytes = 4> : !llvm.ptr -> i32",
            "3:6: `!dereferenceable` belongs on a `load` of a pointer, or on an `inttoptr`",
        ),
    ] {
        assert_eq!(refusal(mlir_function(source)), expected);
    }
}

#[test]
fn faulty_mlir_globals_are_named_with_their_place() {
    for (source, expected) in [
        (
            "func.func @f() { return }",
            "1:1: `func.func` is not supported: convert it to the `llvm`, `nvvm` or `ptr` dialect",
        ),
        ("!a = i32\n!a = i64", "2:1: this alias is defined twice"),
        (
            "module attributes {dlti.dl_spec = #dlti.dl_spec<\"dlti.endianness\" = \"big\">} {}",
            "1:1: a big-endian data layout is not supported",
        ),
        (
            "llvm.mlir.global extern_weak @g(1 : i32) : i32",
            "1:1: an `extern_weak` variable cannot have an initializer",
        ),
        ("llvm.mlir.global thread_local @g() : i32", "1:18: `thread_local` here is not supported"),
        (
            "llvm.mlir.global @g() : i32 {\n%a = llvm.mlir.zero : i32\n%b = llvm.mul %a, %a : i32\nllvm.return %b : i32 }",
            "3:6: this operation in an initializer is not supported",
        ),
        (
            "llvm.mlir.global @g() : !llvm.array<1 x i8> {\n%a = llvm.mlir.zero : i8\n%b = llvm.insertvalue %a, %b[0] : !llvm.array<1 x i8>\nllvm.return %b : !llvm.array<1 x i8> }",
            "3:6: this value depends on itself",
        ),
        ("module {", "1:9: expected an operation, but the file ends here"),
    ] {
        assert_eq!(refusal(source), expected);
    }
}

#[test]
fn other_kinds_of_file_are_recognized() {
    for (source, expected) in [
        (&b""[..], "1:1: the file is empty"),
        (b"\xef\xbb\xbf\r\n\0", "1:1: the file is empty"),
        (b"BC\xc0\xde\x35\x14", "1:1: this is LLVM bitcode: turn it into text with `llvm-dis`"),
        (b"ML\xefR\x0d", "1:1: this is MLIR bytecode: turn it into text with `mlir-opt`"),
        (b"\xff\xfe;\0", "1:1: this is UTF-16 text: save it as UTF-8"),
    ] {
        assert_eq!(refusal(source), expected);
    }
}

#[test]
fn a_message_is_short_and_has_no_control_characters() {
    let message = refusal(format!("@g = global ptr @\"\\1B[2J\\0A{}\"", "x".repeat(10_000)));
    assert!(message.len() < 150 && !message.contains(char::is_control), "{message}");
}
