//! A store of conversations in Redis.
