//! Work-item ids and barriers, by their names in OpenCL C, in LLVM's SPIR-V intrinsics, and in NVVM.

use ptx_opt_ir::{Instruction, Predicate, Result, Type, TypeKind};
use rspirv::dr::Operand::{IdMemorySemantics, IdRef, IdScope};
use rspirv::spirv::{BuiltIn, Decoration, MemorySemantics, Op, Scope, StorageClass};

use crate::types::WORD;
use crate::{Typed, Writer};

/// Each with its names as a function of a dimension, and what it is past the third.
const IDS: [(BuiltIn, &[&str], u128); 7] = [
    (
        BuiltIn::GlobalInvocationId,
        &["_Z13get_global_idj", "_Z33__spirv_BuiltInGlobalInvocationIdi", "llvm.spv.thread.id"],
        0,
    ),
    (
        BuiltIn::LocalInvocationId,
        &["_Z12get_local_idj", "_Z32__spirv_BuiltInLocalInvocationIdi", "llvm.spv.thread.id.in.group"],
        0,
    ),
    (BuiltIn::WorkgroupId, &["_Z12get_group_idj", "_Z26__spirv_BuiltInWorkgroupIdi", "llvm.spv.group.id"], 0),
    (
        BuiltIn::GlobalOffset,
        &["_Z17get_global_offsetj", "_Z27__spirv_BuiltInGlobalOffseti", "llvm.spv.global.offset"],
        0,
    ),
    (
        BuiltIn::GlobalSize,
        &["_Z15get_global_sizej", "_Z25__spirv_BuiltInGlobalSizei", "llvm.spv.global.size"],
        1,
    ),
    (
        BuiltIn::WorkgroupSize,
        &["_Z14get_local_sizej", "_Z28__spirv_BuiltInWorkgroupSizei", "llvm.spv.workgroup.size"],
        1,
    ),
    (
        BuiltIn::NumWorkgroups,
        &["_Z14get_num_groupsj", "_Z28__spirv_BuiltInNumWorkgroupsi", "llvm.spv.num.workgroups"],
        1,
    ),
];

fn special_register(name: &str) -> Option<(BuiltIn, u32)> {
    let (register, axis) = name.strip_prefix("llvm.nvvm.read.ptx.sreg.")?.split_once('.')?;
    let builtin = match register {
        "tid" => BuiltIn::LocalInvocationId,
        "ntid" => BuiltIn::WorkgroupSize,
        "ctaid" => BuiltIn::WorkgroupId,
        "nctaid" => BuiltIn::NumWorkgroups,
        _ => return None,
    };
    Some((builtin, ["x", "y", "z"].iter().position(|&it| it == axis)? as u32))
}

impl Writer<'_> {
    /// `None` if the call is no such thing.
    pub(crate) fn work_item_id(
        &mut self,
        name: &str,
        arguments: &[Typed],
        ty: Type,
    ) -> Result<Option<Typed>> {
        let is_number = |ty| self.types.is_integer(ty) && self.types.is_scalar(ty) && ty != Type::BIT;
        let id = match (special_register(name), IDS.iter().find(|it| it.1.contains(&name)), arguments) {
            (Some((builtin, axis)), _, []) if is_number(ty) => {
                self.builtin(builtin).and_then(|all| self.lane(all, axis))?
            }
            (_, Some(&(builtin, _, beyond)), &[axis]) if is_number(ty) && is_number(axis.ty) => {
                let all = self.builtin(builtin)?;
                let beyond = self.number(self.types.lane(all.ty), beyond)?;
                // A constant axis leaves nothing of this for the driver to keep.
                (0..3).try_fold(beyond, |other, at| {
                    let is_it = self
                        .number(axis.ty, at.into())
                        .and_then(|at| self.compare(Predicate::Eq, axis, at))?;
                    self.lane(all, at).and_then(|own| self.select(is_it, own, other))
                })?
            }
            _ => return Ok(None),
        };
        self.resize(id, false, ty).map(Some)
    }

    fn builtin(&mut self, builtin: BuiltIn) -> Result<Typed> {
        let ty = self.types.intern(TypeKind::Vector(3, Type::integer(self.types.pointer_width(0))));
        if !self.builtins.contains_key(&builtin) {
            let pointer = self.type_id(ty).and_then(|it| self.pointer_id(StorageClass::Input, it))?;
            let id = self.sections.global(
                Op::Variable,
                Some(pointer),
                vec![StorageClass::Input.into()],
                self.span,
            )?;
            self.sections.decorate(id, Decoration::BuiltIn, [builtin.into()]);
            self.sections.decorate(id, Decoration::Constant, []);
            self.builtins.insert(builtin, id);
        }
        self.compute_with(Op::Load, ty, vec![IdRef(self.builtins[&builtin])])
    }

    pub(crate) fn is_barrier(&self, name: &str, call: &Instruction) -> bool {
        let is_for_all = match name {
            "llvm.nvvm.barrier.cta.sync.aligned.all" => self.module.uniform_bits(call.operands[0]) == Some(0),
            _ => ["llvm.nvvm.barrier0", "_Z7barrierj", "_Z18work_group_barrierj"].contains(&name),
        };
        is_for_all && call.ty == Type::VOID
    }

    /// It orders both kinds of memory, whichever the call asks for.
    pub(crate) fn barrier(&mut self) -> Result<()> {
        let both = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let semantics =
            self.number(WORD, (both | MemorySemantics::SEQUENTIALLY_CONSISTENT).bits().into())?.id;
        let scope = self.number(WORD, Scope::Workgroup as u128)?.id;
        self.push(
            Op::ControlBarrier,
            None,
            vec![IdScope(scope), IdScope(scope), IdMemorySemantics(semantics)],
        )
        .map(|_| ())
    }
}
