//! The words that LLVM IR has for attributes, qualifiers and the intrinsics that leave no call.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{Attribute, Attributes, Cast, Masked, Setting};

/// What follows an attribute's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Nothing, or anything in parentheses.
    Plain,
    Number,
    Type,
    Range,
    /// As `Plain`, but LLVM 22 does not have it.
    Newer,
}

const PLAIN: &str = "allocalign allockind allocptr allocsize alwaysinline builtin captures cold convergent \
    coro_elide_safe dead_on_return dead_on_unwind disable_sanitizer_instrumentation fn_ret_thunk_extern hot immarg \
    initializes inlinehint inreg jumptable memory minsize mustprogress naked nest noalias nobuiltin nocallback \
    nocapture nocf_check nocreateundeforpoison nodivergencesource noduplicate noext nofpclass nofree noimplicitfloat \
    noinline nomerge nonlazybind nonnull noprofile norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage \
    nosync noundef nounwind null_pointer_is_valid optdebug optforfuzzing optnone optsize readnone readonly returned \
    returns_twice safestack sanitize_address sanitize_memory sanitize_thread signext skipprofile speculatable ssp \
    sspreq sspstrong strictfp uwtable vscale_range willreturn writable writeonly zeroext argmemonly \
    inaccessiblememonly inaccessiblemem_or_argmemonly coro_only_destroy_when_complete hybrid_patchable \
    presplitcoroutine sanitize_alloc_token sanitize_hwaddress sanitize_memtag sanitize_numerical_stability \
    sanitize_realtime sanitize_realtime_blocking sanitize_type shadowcallstack speculative_load_hardening";

static ATTRIBUTES: LazyLock<FxHashMap<&str, Form>> = LazyLock::new(|| {
    let groups = [
        (PLAIN, Form::Plain),
        ("align alignstack dereferenceable dereferenceable_or_null", Form::Number),
        ("byref byval elementtype sret", Form::Type),
        ("range", Form::Range),
        ("denormal_fpenv flatten nofreeobj noipa nooutline", Form::Newer),
    ];
    groups.into_iter().flat_map(|(names, form)| names.split(' ').map(move |name| (name, form))).collect()
});

pub(crate) fn attribute(word: &str) -> Option<(&'static str, Form)> {
    ATTRIBUTES.get_key_value(word).map(|(&name, &form)| (name, form))
}

/// Of those that LLVM 22 lacks, one gets its older form. The others only allow optimizations, and are left out.
pub(crate) fn for_llvm_22(attributes: &Attributes) -> Attributes {
    let mut older = Attributes::default();
    for own @ Attribute { name, setting } in &attributes.0 {
        let is_kept = match setting {
            Setting::Text(_) => true,
            Setting::Words(modes) if name == "denormal_fpenv" => {
                modes.split(',').for_each(|mode| push_denormal_mode(&mut older, mode));
                false
            }
            Setting::Words(words) if words.contains("target_mem:") || name == "dead_on_return" => false,
            Setting::Number(0) => false,
            _ => attribute(name).is_some_and(|(_, form)| form != Form::Newer),
        };
        older.0.extend(is_kept.then(|| own.clone()));
    }
    older
}

/// `ieee`, or `float: preservesign|dynamic`
fn push_denormal_mode(attributes: &mut Attributes, mode: &str) {
    let (name, mode) =
        mode.split_once(':').map_or(("denormal-fp-math", mode), |(_, mode)| ("denormal-fp-math-f32", mode));
    let (output, input) = mode.split_once('|').unwrap_or((mode, mode));
    let older = |mode: &str| mode.trim().replace("sign", "-sign").replace("zero", "-zero");
    attributes.push(name, Setting::Text([output, input].map(older).join(",")));
}

/// `ptrtoaddr` differs from `ptrtoint` only for data layouts that are refused.
pub(crate) fn cast_named(word: &str) -> Option<Cast> {
    Cast::named(word).or((word == "ptrtoaddr").then_some(Cast::FromPointer))
}

pub(crate) fn is_annotation(name: &str) -> bool {
    let stems = ["llvm.dbg.", "llvm.lifetime.", "llvm.experimental.noalias.scope.decl"];
    stems.iter().any(|stem| name.starts_with(stem))
}

pub(crate) fn masked(name: &str) -> Option<Masked> {
    Masked::named(name.strip_prefix("llvm.masked.")?.split('.').next()?)
}

/// Whether no call of this function is left in a module.
pub(crate) fn is_absorbed(name: &str) -> bool {
    is_annotation(name) || masked(name).is_some()
}

/// An intrinsic's name without the types that it is overloaded on.
pub fn stem(mut name: &str) -> &str {
    let is_type = |word: &str| {
        let lane = word
            .strip_prefix('v')
            .map_or(word, |rest| rest.trim_start_matches(|it: char| it.is_ascii_digit()));
        let size = ["i", "f", "bf", "p"].iter().find_map(|letter| lane.strip_prefix(letter));
        size.is_some_and(|size| size.starts_with(|it: char| it.is_ascii_digit()))
    };
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    name
}

/// Those that come after the linkage, in order.
pub(crate) const LEADING_QUALIFIERS: [&str; 7] =
    ["dso_local", "dso_preemptable", "default", "hidden", "protected", "dllimport", "dllexport"];

pub(crate) const ADDRESS_QUALIFIERS: [&str; 2] = ["unnamed_addr", "local_unnamed_addr"];

pub(crate) const CONVENTIONS: [&str; 7] =
    ["ccc", "fastcc", "coldcc", "ptx_kernel", "ptx_device", "spir_kernel", "spir_func"];
