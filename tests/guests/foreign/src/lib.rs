//! A component that knows nothing of toolmoat, with a function for each kind of WIT signature.

use std::cell::Cell;

use exports::acme::foreign::shapes::{self, CounterBorrow, Everything, Point};
use wasi::config::store;

wit_bindgen::generate!({ generate_all });

struct Foreign;
export!(Foreign);

impl Guest for Foreign {
    fn greet(who: String) -> String {
        format!("Hello, {who}!")
    }

    fn divide(a: u32, b: u32) -> Result<u32, Trouble> {
        match a.checked_rem(b) {
            None => Err(Trouble::ByZero),
            Some(0) => Ok(a / b),
            Some(rest) => Err(Trouble::Remainder(rest)),
        }
    }

    fn name() -> String {
        "the world".to_owned()
    }

    fn setting(key: String) -> Option<String> {
        store::get(&key).unwrap()
    }

    fn settings() -> Vec<(String, String)> {
        store::get_all().unwrap()
    }

    fn read_bytes(path: String) -> Result<Vec<u8>, String> {
        std::fs::read(path).map_err(|error| error.to_string())
    }

    fn zeros(count: u32) -> Vec<u8> {
        vec![0; count as usize]
    }

    fn open_port() -> Result<(), String> {
        std::net::TcpListener::bind("127.0.0.1:0").map(drop).map_err(|error| error.to_string())
    }

    fn crash() {
        panic!("on request");
    }

    fn spin() {
        loop {
            std::hint::black_box(());
        }
    }
}

struct Counter(Cell<u32>);

impl shapes::GuestCounter for Counter {
    fn new() -> Self {
        Self(Cell::new(0))
    }

    fn next(&self) -> u32 {
        self.0.replace(self.0.get() + 1)
    }
}

impl shapes::Guest for Foreign {
    type Counter = Counter;

    fn echo(value: Everything) -> Everything {
        value
    }

    fn shift(at: Point, by: Option<i32>) -> Point {
        Point { x: at.x + by.unwrap_or(1), ..at }
    }

    fn peek(counters: Vec<CounterBorrow<'_>>) -> u32 {
        counters.iter().map(|counter| counter.get::<Counter>().0.get()).sum()
    }

    fn name() -> String {
        "the interface".to_owned()
    }
}
