//! The registry, through its public interface.

mod histories;
mod random_histories;
mod rename;
mod search;
mod storage;
mod support;
