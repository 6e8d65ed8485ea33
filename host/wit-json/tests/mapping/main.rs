//! The mapping between WIT and JSON, as tables and as properties.

mod forms;
mod round_trip;
