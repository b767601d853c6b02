//! The order of a function's instructions, labels and directives: a doubly linked list in an arena.

use cranelift_entity::PrimaryMap;
use ptx_opt_cfg::index;
use ptx_opt_dag::Inst;

use super::Label;

index!(
    /// A place in a [`Layout`].
    Link, "link"
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    Inst(Inst),
    Label(Label),
    /// Any other statement of the input, by its index: a brace, a declaration, a `.loc` or a pragma.
    Directive(u32),
    /// A second appearance of one, in a cloned region or a new block.
    ClonedDirective(u32),
}

impl Item {
    pub fn as_inst(self) -> Option<Inst> {
        match self {
            Self::Inst(inst) => Some(inst),
            _ => None,
        }
    }

    /// The index of the statement, if it is a directive.
    pub fn as_directive(self) -> Option<usize> {
        match self {
            Self::Directive(statement) | Self::ClonedDirective(statement) => Some(statement as usize),
            _ => None,
        }
    }
}

struct Entry {
    item: Item,
    previous: Link,
    next: Link,
}

/// The list is a ring, which starts with the body's opening brace.
pub(crate) struct Layout(PrimaryMap<Link, Entry>);

impl Layout {
    const FIRST: Link = Link(0);

    pub fn with_capacity(items: usize) -> Self {
        let mut entries = PrimaryMap::with_capacity(items);
        entries.push(Entry { item: Item::Directive(0), previous: Self::FIRST, next: Self::FIRST });
        Self(entries)
    }

    pub fn last(&self) -> Link {
        self.previous(Self::FIRST)
    }

    pub fn previous(&self, link: Link) -> Link {
        self.0[link].previous
    }

    pub fn item(&self, link: Link) -> Item {
        self.0[link].item
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.links_from(Self::FIRST).map(|link| self.item(link))
    }

    /// From `first` to the end.
    pub fn links_from(&self, first: Link) -> impl Iterator<Item = Link> {
        std::iter::successors(Some(first), |&link| {
            Some(self.0[link].next).filter(|&next| next != Self::FIRST)
        })
    }

    /// From the one before `link` back to the start.
    pub fn links_before(&self, link: Link) -> impl Iterator<Item = Link> {
        std::iter::successors(Some(link), |&link| (link != Self::FIRST).then(|| self.previous(link))).skip(1)
    }

    pub fn insert_after(&mut self, previous: Link, item: Item) -> Link {
        let next = self.0[previous].next;
        assert_eq!(self.0[next].previous, previous, "it is still in the layout");
        let link = self.0.push(Entry { item, previous, next });
        self.0[previous].next = link;
        self.0[next].previous = link;
        link
    }

    pub fn remove(&mut self, link: Link) {
        let Entry { previous, next, .. } = self.0[link];
        assert_eq!(self.0[previous].next, link, "it is still in the layout");
        self.0[previous].next = next;
        self.0[next].previous = previous;
    }
}
