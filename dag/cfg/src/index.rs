//! Typed indices, and tables keyed by them.

use std::marker::PhantomData;

use cranelift_entity::{EntityRef, SecondaryMap};

/// Declares an index type that displays as its prefix and number.
#[macro_export]
macro_rules! index {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    };
}

/// A map of defaults that need not grow, key by key, as it is written.
pub fn filled<K: EntityRef, V: Clone + Default>(keys: usize) -> SecondaryMap<K, V> {
    let mut map = SecondaryMap::new();
    map.resize(keys);
    map
}

/// Consecutive indices.
#[derive(Clone, Copy, Debug)]
pub struct Run<K> {
    start: u32,
    end: u32,
    key: PhantomData<K>,
}

impl<K: EntityRef> Run<K> {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32, key: PhantomData }
    }

    pub fn at(self, offset: usize) -> K {
        K::new(self.start as usize + offset)
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn contains(self, key: K) -> bool {
        (self.start as usize..self.end()).contains(&key.index())
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + Clone + use<K> {
        (self.start as usize..self.end as usize).map(K::new)
    }
}

impl<K: EntityRef> Default for Run<K> {
    fn default() -> Self {
        Self::new(0, 0)
    }
}

/// A list of items for each key, stored flat.
pub struct Groups<K, V> {
    starts: Vec<u32>,
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K: EntityRef, V: Copy> Groups<K, V> {
    /// Each list keeps the order that its items have in `pairs`.
    pub fn new(keys: usize, pairs: &[(K, V)]) -> Self {
        let mut starts = vec![0u32; keys + 1];
        for (key, _) in pairs {
            starts[key.index()] += 1;
        }
        for key in 0..keys {
            starts[key + 1] += starts[key];
        }
        let mut items = pairs.first().map_or(Vec::new(), |&(_, item)| vec![item; pairs.len()]);
        for &(key, item) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        }
        Self { starts, items, key: PhantomData }
    }

    pub fn of(&self, key: K) -> &[V] {
        &self.items[self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize]
    }
}

/// Disjoint sets of indices.
pub struct UnionFind<K: EntityRef>(SecondaryMap<K, Option<K>>);

impl<K: EntityRef> Default for UnionFind<K> {
    fn default() -> Self {
        Self(SecondaryMap::new())
    }
}

impl<K: EntityRef> UnionFind<K> {
    /// The index that stands for a set.
    pub fn find(&mut self, mut member: K) -> K {
        while let Some(parent) = self.0[member] {
            self.0[member] = self.0[parent].or(Some(parent));
            member = parent;
        }
        member
    }

    /// Merges two sets. The index that stood for the first stands for both.
    pub fn union(&mut self, first: K, second: K) {
        let first = self.find(first);
        let second = self.find(second);
        if first != second {
            self.0[second] = Some(first);
        }
    }
}
