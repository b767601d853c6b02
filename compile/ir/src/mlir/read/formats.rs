//! The custom syntax of each operation.
//!
//! A format is a row of items, and any clauses and attributes may come before each item up to the colon.
//!
//! | Item | What it reads |
//! | --- | --- |
//! | `$`, `$*` | An operand; any number of them |
//! | `^` | A successor and its arguments |
//! | `=01r` | A type, which is that of operands 0 and 1 and of the result |
//! | `=*` | The type of each operand |
//! | `T` | The type that is the attribute `elem_type` |
//! | `F` | The types of the operands in parentheses, an arrow, and that of the result |
//! | `@name`, `#name` | The attribute of that name; the same with its type |
//! | `indices`, `cases`, `callee` | What `llvm.getelementptr`, `llvm.switch` and `llvm.call` have |
//! | `barrier`, `variable` | What `nvvm.barrier` and `llvm.intr.dbg.value` have |
//! | `bundles` | Operand bundles, if there are any |
//!
//! Anything else stands for itself.

use crate::{Cast, FloatOp, IntegerOp};

pub(super) const USUAL_INTRINSIC: &str = "( $* ) : F";

pub(super) fn format_of(name: &str) -> Option<&'static str> {
    let opcode = name.strip_prefix("llvm.").unwrap_or_default();
    Some(match name {
        _ if IntegerOp::named(opcode).is_some() || FloatOp::named(opcode).is_some() => "$ , $ : =01r",
        _ if Cast::named(opcode).is_some() => "$ : =0 to =r",
        "llvm.fneg" | "llvm.freeze" | "nvvm.rcp.approx.ftz.f" => "$ : =0r",
        "llvm.icmp" | "llvm.fcmp" => "@predicate $ , $ : =01",
        "llvm.select" => "$ , $ , $ : =0 , =12r",
        "llvm.mlir.constant" => "( #value ) : =r",
        "llvm.mlir.undef" | "llvm.mlir.poison" | "llvm.mlir.zero" => ": =r",
        "llvm.mlir.addressof" => "@global_name : =r",
        "llvm.extractelement" => "$ [ $ : =1 ] : =0",
        "llvm.insertelement" => "$ , $ [ $ : =2 ] : =1r",
        "llvm.shufflevector" => "$ , $ @mask : =01",
        "llvm.extractvalue" => "$ @position : =0",
        "llvm.insertvalue" => "$ , $ @position : =1r",
        "llvm.alloca" => "$ x T : F",
        "llvm.getelementptr" => "$ indices : F , T",
        "llvm.load" | "ptr.load" => "$ : =0 -> =r",
        "llvm.store" | "ptr.store" => "$ , $ : =0 , =1",
        "llvm.atomicrmw" => "@bin_op $ , $ : =0 , =1r",
        "llvm.cmpxchg" => "$ , $ , $ : =0 , =12",
        "llvm.br" => "^",
        "llvm.cond_br" => "$ , ^ , ^",
        "llvm.switch" => "$ : =0 , ^ cases",
        "llvm.return" => "$* =*",
        "llvm.call" => "callee ( $* ) bundles : F",
        "llvm.call_intrinsic" => "@intrin ( $* ) bundles : F",
        "llvm.inline_asm" => "@asm_string , @constraints $* : F",
        "llvm.fence"
        | "llvm.unreachable"
        | "llvm.intr.trap"
        | "llvm.intr.debugtrap"
        | "llvm.intr.ubsantrap" => "",
        "llvm.intr.assume" => "$ bundles : =0",
        "llvm.intr.dbg.value" | "llvm.intr.dbg.declare" => "variable $ : =0",
        "llvm.intr.dbg.label" | "llvm.intr.experimental.noalias.scope.decl" => "@subject",
        "llvm.intr.ptrmask" => "$* : F",
        "llvm.intr.stackrestore"
        | "llvm.intr.lifetime.start"
        | "llvm.intr.lifetime.end"
        | "nvvm.bar.warp.sync" => "$ : =0",
        "llvm.intr.expect" => "$ , $ : =01r",
        "llvm.intr.get.active.lane.mask" => "$ , $ : =0 , =1 to =r",
        "llvm.intr.stepvector" | "llvm.intr.stacksave" => ": =r",
        "llvm.intr.masked.load" | "llvm.intr.masked.gather" => "$* : F",
        "llvm.intr.masked.store" | "llvm.intr.masked.scatter" => "$ , $ , $ : =0 , =2 into =1",
        "ptr.constant" => "@value : =r",
        "ptr.type_offset" => "T : =r",
        "ptr.ptr_add" => "$ , $ : =0 , =1",
        "ptr.ptr_diff" => "$ , $ : =01 -> =r",
        "ptr.masked_load" | "ptr.gather" => "$ , $ , $ : =0 -> =2r",
        "ptr.masked_store" | "ptr.scatter" => "$ , $ , $ : =0 , =1",
        "nvvm.barrier" => "barrier",
        "nvvm.barrier0" | "nvvm.cp.async.commit.group" => "",
        "nvvm.cp.async.wait.group" => "@n",
        "nvvm.shfl.sync" => "@kind $ , $ , $ , $ : =1 -> =r",
        "nvvm.vote.sync" => "@kind $ , $ -> =r",
        _ if name.starts_with("nvvm.read.ptx.sreg.") => ": =r",
        _ if name.starts_with("llvm.intr.") => USUAL_INTRINSIC,
        _ => return None,
    })
}
