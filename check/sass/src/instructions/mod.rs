//! What each instruction does. An opcode's function reads its modifiers and operands once, and returns its action.

mod arithmetic;
mod atomic;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod half;
mod memory;
mod packed;
mod tensor;
mod warp;

use crate::decoder::{Action, Decoder};
use crate::ieee::Format;
use crate::memory::Space;

pub fn decode(opcode: &str, decoder: &mut Decoder) -> Option<Action> {
    let d = decoder;
    match opcode {
        "IADD" => arithmetic::add(d, 2),
        "IADD3" | "UIADD3" => arithmetic::add(d, 3),
        "IMAD" | "UIMAD" => arithmetic::multiply_add(d),
        "LEA" | "ULEA" => arithmetic::shift_add(d),
        "IABS" | "UIABS" => arithmetic::absolute(d),
        "IDP" => arithmetic::dot_product(d),

        "VIADD" | "UVIADD" => packed::add(d),
        "IMNMX" | "UIMNMX" | "VIMNMX" | "UVIMNMX" => packed::extreme(d, 2),
        "VIMNMX3" => packed::extreme(d, 3),
        "VIADDMNMX" => packed::add_extreme(d),
        "VABSDIFF" => packed::absolute_difference(d, 32),
        "VABSDIFF4" => packed::absolute_difference(d, 8),

        "MOV" | "UMOV" => bits::copy(d),
        "SEL" | "USEL" => bits::select(d),
        "LOP3" | "ULOP3" => bits::logic(d),
        "PLOP3" | "UPLOP3" => bits::predicate_logic(d),
        "SHF" | "USHF" => bits::funnel_shift(d),
        "PRMT" | "UPRMT" => bits::permute(d),
        "POPC" | "UPOPC" => bits::count_ones(d),
        "BREV" | "UBREV" => bits::reverse(d),
        "FLO" | "UFLO" => bits::find_leading_one(d),
        "BMSK" | "UBMSK" => bits::bit_mask(d),
        "SGXT" | "USGXT" => bits::extend_field(d),
        "P2R" | "UP2UR" => bits::pack_predicates(d),
        "R2P" | "UR2UP" => bits::unpack_predicates(d),

        "ISETP" | "UISETP" => compare::integers(d),
        "FSETP" | "UFSETP" => compare::floats(d, Format::F32),
        "DSETP" => compare::floats(d, Format::F64),
        "FSET" | "UFSET" => compare::floats_to_register(d),
        "HSETP2" => compare::halves(d),
        "HSET2" => compare::halves_to_register(d),

        "FADD" | "UFADD" => float::arithmetic(d, float::Operation::Add, Format::F32),
        "FMUL" | "UFMUL" => float::arithmetic(d, float::Operation::Multiply, Format::F32),
        "FFMA" | "UFFMA" => float::arithmetic(d, float::Operation::Fused, Format::F32),
        "DADD" => float::arithmetic(d, float::Operation::Add, Format::F64),
        "DMUL" => float::arithmetic(d, float::Operation::Multiply, Format::F64),
        "DFMA" => float::arithmetic(d, float::Operation::Fused, Format::F64),
        "FADD2" => float::pair_arithmetic(d, float::Operation::Add),
        "FMUL2" => float::pair_arithmetic(d, float::Operation::Multiply),
        "FFMA2" => float::pair_arithmetic(d, float::Operation::Fused),
        "FMNMX" | "UFMNMX" => float::extreme(d, 2),
        "FMNMX3" => float::extreme(d, 3),
        "FSEL" | "UFSEL" => float::select(d),
        "FCHK" => float::check_division(d),
        "MUFU" => float::special_function(d),

        "HADD2" => half::arithmetic(d, float::Operation::Add),
        "HMUL2" => half::arithmetic(d, float::Operation::Multiply),
        "HFMA2" => half::arithmetic(d, float::Operation::Fused),
        "HMNMX2" => half::extreme(d, 2),
        "VHMNMX" => half::extreme(d, 3),

        "I2F" | "UI2F" | "I2FP" | "UI2FP" => convert::integer_to_float(d),
        "F2I" | "UF2I" => convert::float_to_integer(d),
        "F2F" | "UF2F" => convert::float_to_float(d),
        "FRND" | "UFRND" => convert::round(d),
        "F2FP" | "UF2FP" => convert::pack_floats(d),
        "F2IP" | "UF2IP" => convert::pack_floats_as_integers(d),
        "I2I" | "UI2I" => convert::saturate(d),
        "I2IP" | "UI2IP" => convert::pack_integers(d),

        "LD" | "LDG" => memory::load(d, Space::Generic),
        "LDS" => memory::load(d, Space::Shared),
        "LDL" => memory::load(d, Space::Local),
        "ST" | "STG" => memory::store(d, Space::Generic),
        "STS" => memory::store(d, Space::Shared),
        "STL" => memory::store(d, Space::Local),
        "LDC" | "ULDC" | "LDCU" => memory::load_constant(d),
        "LDGSTS" => memory::copy_to_shared(d),
        "LDSM" => memory::load_matrix(d),
        "STSM" => memory::store_matrix(d),
        "QSPC" => memory::query_space(d),
        "ATOM" | "ATOMG" | "RED" | "REDG" => atomic::update(d, Space::Generic),
        "ATOMS" => atomic::update(d, Space::Shared),

        "S2R" | "S2UR" => warp::special_register(d, 32),
        "CS2R" | "CS2UR" => warp::special_register(d, 64),
        "R2UR" => warp::to_uniform(d),
        "SHFL" => warp::shuffle(d),
        "VOTE" | "VOTEU" => warp::vote(d),
        "MATCH" => warp::match_lanes(d),
        "REDUX" | "CREDUX" => warp::reduce(d),
        "ELECT" => warp::elect(d),
        "BAR" => warp::barrier(d),
        "B2R" => warp::barrier_result(d),
        "SYNCS" => warp::memory_barrier(d),

        "HMMA" | "IMMA" | "QMMA" | "DMMA" => tensor::warp_product(d, opcode),
        "HGMMA" | "IGMMA" | "QGMMA" => tensor::warpgroup_product(d),
        "MOVM" => tensor::transpose(d),

        "BRA" => control::branch(d),
        "BRX" | "BRXU" => control::indirect_branch(d),
        "CALL" => control::call(d),
        "RET" => control::return_to_caller(d),
        "LEPC" => control::load_address(d),
        "EXIT" => control::exit(d),
        "BPT" => control::trap(d),
        _ => control::no_effect(d, opcode),
    }
}
