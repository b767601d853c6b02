//! What an OpenCL kernel says of the sizes of its work-groups and sub-groups.

use crate::{Global, Module, Result, quoted};

const REQUIRED: &str = "reqd_work_group_size";
const HINT: &str = "work_group_size_hint";
const MAXIMUM: &str = "max_work_group_size";
pub(crate) const SUBGROUP: &str = "intel_reqd_sub_group_size";

/// These are metadata of a function in LLVM IR, and its attributes in MLIR.
pub(crate) const GROUP_SIZES: [&str; 4] = [REQUIRED, HINT, MAXIMUM, SUBGROUP];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GroupSizes {
    /// `reqd_work_group_size`
    pub required: Option<[u32; 3]>,
    /// `work_group_size_hint`
    pub hint: Option<[u32; 3]>,
    /// `max_work_group_size`
    pub maximum: Option<[u32; 3]>,
    /// `intel_reqd_sub_group_size`
    pub subgroup: Option<u32>,
}

impl Module {
    /// This cannot fail for a module that [`crate::read`] returns.
    pub fn group_sizes(&self, function: &Global) -> Result<GroupSizes> {
        Ok(GroupSizes {
            required: self.sizes(function, REQUIRED)?,
            hint: self.sizes(function, HINT)?,
            maximum: self.sizes(function, MAXIMUM)?,
            subgroup: self.sizes(function, SUBGROUP)?.map(|[size]| size),
        })
    }

    /// SYCL leaves out the axes that a kernel does not have, and their size is one.
    fn sizes<const AXES: usize>(&self, function: &Global, name: &str) -> Result<Option<[u32; AXES]>> {
        let Some(attachment) = function.attachments.iter().find(|it| it.name == name) else {
            return Ok(None);
        };
        let malformed = || {
            let count = if AXES == 1 { "one positive integer" } else { "one to three positive integers" };
            attachment.span.error(format!("{} must be {count}", quoted(name)))
        };
        let (items, mut sizes) = (self.items(attachment.node), [1; AXES]);
        if !(1..=AXES).contains(&items.len()) {
            return Err(malformed());
        }
        for (size, item) in sizes.iter_mut().zip(items) {
            match self.integer(item).map(i32::try_from) {
                Some(Ok(number @ 1..)) => *size = number as u32,
                _ => return Err(malformed()),
            }
        }
        Ok(Some(sizes))
    }
}
