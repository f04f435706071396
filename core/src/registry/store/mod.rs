//! The event log, and the state that replaying it produces.

pub(super) mod apply;
pub(super) mod content;
pub(super) mod event;
pub(super) mod evidence;
pub(super) mod frame;
pub(super) mod ids;
pub(super) mod log;
pub(super) mod state;
pub(super) mod transaction;
