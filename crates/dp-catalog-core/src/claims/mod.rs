//! Claims: the folders that the server has recorded for a table, and that alone are vended and purged.
//!
//! A change first makes a `ClaimRequest`, which checks its folders. It then holds them, as pending
//! claims or under a provisional record, and confirms or gives them up once its outcome is known.

pub(crate) mod holding;
pub mod read_only;
pub(crate) mod request;

pub use holding::prolong;
pub use request::staged;
