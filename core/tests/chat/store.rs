//! A stand-in for a Durable Object's storage that can fail at a chosen write.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Bound::Excluded;
use std::rc::Rc;

use viby_core::error::{Error, Result};
use viby_core::store::{Kind, Order, Span, Store};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// The write with this number fails, and its transaction is lost.
    Lose(usize),
    /// The transaction of the write with this number commits, but the process dies before it learns so.
    DieAfter(usize),
}

type Rows = BTreeMap<(Kind, String), Rc<[u8]>>;

#[derive(Default)]
pub struct MemoryStore {
    rows: RefCell<Rows>,
    pub writes: Cell<usize>,
    pub faults: RefCell<Vec<Fault>>,
}

impl MemoryStore {
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (before, first) = (self.rows.borrow().clone(), self.writes.get());
        let value = work().inspect_err(|_| *self.rows.borrow_mut() = before)?;
        let dies =
            (first..self.writes.get()).any(|write| self.faults.borrow().contains(&Fault::DieAfter(write)));
        if dies { Err(Error::unavailable("died after the commit")) } else { Ok(value) }
    }

    pub fn bytes(&self) -> usize {
        self.rows.borrow().values().map(|value| value.len()).sum()
    }
}

impl Store for MemoryStore {
    fn get_many(&self, kind: Kind, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        Ok(keys
            .iter()
            .map(|key| self.rows.borrow().get(&(kind, key.clone())).map(|value| value.to_vec()))
            .collect())
    }

    fn contains(&self, kind: Kind, key: &str) -> Result<bool> {
        Ok(self.rows.borrow().contains_key(&(kind, key.into())))
    }

    fn scan(&self, kind: Kind, span: &Span) -> Result<Vec<Vec<u8>>> {
        if span.above >= span.below {
            return Ok(Vec::new());
        }
        let rows = self.rows.borrow();
        let range = (Excluded((kind, span.above.clone())), Excluded((kind, span.below.clone())));
        let values = rows.range(range).map(|(_, value)| value.to_vec());
        Ok(match span.order {
            Order::Ascending => values.take(span.limit).collect(),
            Order::Descending => values.rev().take(span.limit).collect(),
        })
    }

    fn put(&self, kind: Kind, key: &str, value: &[u8]) -> Result<()> {
        if self.faults.borrow().contains(&Fault::Lose(self.writes.replace(self.writes.get() + 1))) {
            return Err(Error::unavailable("lost a write"));
        }
        self.rows.borrow_mut().insert((kind, key.into()), value.into());
        Ok(())
    }

    fn add(&self, kind: Kind, key: &str, value: &[u8]) -> Result<()> {
        if self.contains(kind, key)? { Ok(()) } else { self.put(kind, key, value) }
    }
}
