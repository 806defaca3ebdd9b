//! What was made of a scenario's data files, kept for its next load.

use std::any::{Any, type_name};
use std::collections::{HashMap, VecDeque};
use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};

use crate::input::InputError;

/// How many things made from parsed files are kept, such as a trace at one speed.
const MOST_DERIVED: usize = 4;

type Shared = Arc<dyn Any + Send + Sync>;
/// A parsed file and its hash.
type Reading = Result<(Shared, String), InputError>;

/// Each key says how its value was made, and names its type.
#[derive(Debug, Default)]
pub(super) struct Shelf {
    /// A file that cannot be read is not tried again.
    files: Mutex<HashMap<String, Reading>>,
    /// The latest to be used is first.
    derived: Mutex<VecDeque<(String, Shared)>>,
}

/// A parsed file, or something made from one.
pub(super) struct Parsed<'a, T> {
    pub value: Arc<T>,
    /// The file's.
    pub hash: String,
    shelf: Option<&'a Shelf>,
    key: String,
}

impl<'a, T: Send + Sync + 'static> Parsed<'a, T> {
    /// Calls `read` for a value and a hash, unless `shelf` has them for the same `how`.
    pub fn read(
        shelf: Option<&'a Shelf>,
        how: impl Debug,
        read: impl FnOnce() -> Result<(T, String), InputError>,
    ) -> Result<Self, InputError> {
        let key = format!("{} {how:?}", type_name::<T>());
        let read = || read().map(|(value, hash)| (Arc::new(value) as Shared, hash));
        let (value, hash) = match shelf {
            None => read()?,
            // Other threads wait meanwhile, and so do not read the file too.
            Some(shelf) => (shelf.files.lock().unwrap_or_else(PoisonError::into_inner))
                .entry(key.clone())
                .or_insert_with(read)
                .clone()?,
        };
        Ok(Self { value: typed(value), hash, shelf, key })
    }

    /// What `make` makes of the value. `how` holds all else that this depends on.
    pub fn then<U: Send + Sync + 'static>(
        self,
        how: impl Debug,
        make: impl FnOnce(T) -> Result<U, InputError>,
    ) -> Result<Parsed<'a, U>, InputError>
    where
        T: Clone,
    {
        let Self { value, hash, shelf, key } = self;
        let key = format!("{key} {} {how:?}", type_name::<U>());
        let value = match shelf.and_then(|shelf| shelf.find(&key)) {
            Some(kept) => typed(kept),
            None => Arc::new(make(Arc::unwrap_or_clone(value))?),
        };
        shelf.inspect(|shelf| shelf.keep(&key, value.clone()));
        Ok(Parsed { value, hash, shelf, key })
    }
}

impl Shelf {
    fn find(&self, key: &str) -> Option<Shared> {
        let derived = self.derived.lock().unwrap_or_else(PoisonError::into_inner);
        derived.iter().find(|(kept, _)| kept == key).map(|(_, value)| value.clone())
    }

    fn keep(&self, key: &str, value: Shared) {
        let mut derived = self.derived.lock().unwrap_or_else(PoisonError::into_inner);
        derived.retain(|(kept, _)| kept != key);
        derived.push_front((key.to_owned(), value));
        derived.truncate(MOST_DERIVED);
    }
}

fn typed<T: Send + Sync + 'static>(value: Shared) -> Arc<T> {
    value.downcast().expect("the key names the type")
}
