//! Any dp connection as an `ObjectStore`.
