//! The bare words that LLVM IR has for attributes and qualifiers.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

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
    inaccessiblememonly inaccessiblemem_or_argmemonly";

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

pub(crate) fn is_in_llvm_22(name: &str) -> bool {
    attribute(name).is_some_and(|(_, form)| form != Form::Newer)
}

/// Those that come after the linkage, in order.
pub(crate) const LEADING_QUALIFIERS: [&str; 7] =
    ["dso_local", "dso_preemptable", "default", "hidden", "protected", "dllimport", "dllexport"];

pub(crate) const ADDRESS_QUALIFIERS: [&str; 2] = ["unnamed_addr", "local_unnamed_addr"];

pub(crate) const CONVENTIONS: [&str; 7] =
    ["ccc", "fastcc", "coldcc", "ptx_kernel", "ptx_device", "spir_kernel", "spir_func"];
