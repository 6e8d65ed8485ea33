//! What kind of place an IP address is.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The kinds of address, from the least guarded to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressClass {
    /// On the internet.
    Public,
    /// This machine. It needs `private = true`.
    Loopback,
    /// An inner network. It needs `private = true`.
    Private,
    /// Link-local, or a cloud's metadata service. Only a rule that spells it out reaches it.
    LinkLocal,
    /// Unspecified, multicast or set aside. Only a rule that spells it out reaches it.
    Reserved,
}

/// The class of an address. An IPv4 address embedded in an IPv6 one is judged as itself.
pub fn classify(address: IpAddr) -> AddressClass {
    match address.to_canonical() {
        IpAddr::V4(address) => v4(address),
        IpAddr::V6(address) => v6(address),
    }
}

fn v4(address: Ipv4Addr) -> AddressClass {
    match address.octets() {
        [169, 254, ..] | [100, 100, 100, 200] | [168, 63, 129, 16] => AddressClass::LinkLocal,
        [127, ..] => AddressClass::Loopback,
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] | [198, 18..=19, ..] => {
            AddressClass::Private
        }
        [0 | 224.., ..] | [192, 0, 0 | 2, _] | [198, 51, 100, _] | [203, 0, 113, _] => AddressClass::Reserved,
        _ => AddressClass::Public,
    }
}

fn v6(address: Ipv6Addr) -> AddressClass {
    // A translator's or a tunnel's idea of loopback is not this machine.
    let embedded = |high: u16, low: u16| match v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low))) {
        AddressClass::Loopback => AddressClass::Private,
        class => class,
    };
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => AddressClass::Loopback,
        [0xfe80..=0xfebf, ..] => AddressClass::LinkLocal,
        // The metadata services of AWS, Google, Oracle, Akamai, Scaleway and Alibaba.
        [0xfd00, 0xec2, ..]
        | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254]
        | [0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, _]
        | [0xfd00, 0xa9fe, 0xa9fe, 0, 0, 0, 0, 1]
        | [0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42]
        | [0xfd00, 0x100, 0, 0, 0, 0, 0x100, 0x200] => AddressClass::LinkLocal,
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => AddressClass::Private,
        [0x2001, 0..=0x1ff | 0xdb8, ..] => AddressClass::Reserved,
        [0x2000..=0x3ffe, ..] => AddressClass::Public,
        _ => AddressClass::Reserved,
    }
}
