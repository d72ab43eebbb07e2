//! Reads the format's types from their postcard encoding.
//!
//! Serde's derived decoders take over 8 KiB of flash for these types, and the length of a varint that
//! they accept depends on the target. This one accepts exactly what postcard writes.

use crate::format::{
    Binary, Claim, Constraint, Contents, Floats, Head, Id, List, Motion, Named, Network, Node, Ranged, Sampling, State,
    System, Unary,
};
use core::marker::PhantomData;

/// The bytes still to read. After a fault it stays faulty and gives harmless values, so that a decoder
/// needs no branch for each field.
pub struct Reader<'a> {
    rest: &'a [u8],
    faulty: bool,
}

/// A type of the format.
pub trait Decode<'a>: Sized {
    /// Reads the fields in the order of their declaration.
    fn decode(reader: &mut Reader<'a>) -> Self;
}

/// The value at the start of `bytes`, and what follows it.
#[inline(always)]
pub(crate) fn take<'a, T: Decode<'a>>(bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
    let mut reader = Reader { rest: bytes, faulty: false };
    let value = T::decode(&mut reader);
    (!reader.faulty).then_some((value, reader.rest))
}

/// Visits the items of a list that loading has checked, more cheaply than its iterator.
#[inline(always)]
pub(crate) fn visit<'a, T: Decode<'a>>(list: &'a [u8], mut visitor: impl FnMut(T)) {
    let mut reader = Reader { rest: list, faulty: false };
    while !reader.rest.is_empty() {
        visitor(T::decode(&mut reader));
    }
}

impl<'a> Reader<'a> {
    fn refuse<T>(&mut self, stand_in: T) -> T {
        self.faulty = true;
        stand_in
    }

    fn byte(&mut self) -> u8 {
        self.rest.split_off_first().copied().unwrap_or_else(|| self.refuse(0))
    }

    /// Seven bits a byte, lowest first, in the fewest bytes.
    #[inline(never)]
    fn varint(&mut self) -> u64 {
        let (mut value, mut weight) = (0, 1u64);
        while let Some(&byte) = self.rest.split_off_first() {
            if weight == 1 << 63 && byte > 1 || weight > 1 && byte == 0 {
                break;
            }
            value += u64::from(byte & 0x7F) * weight;
            if byte < 0x80 {
                return value;
            }
            weight <<= 7;
        }
        self.refuse(0)
    }

    /// A varint of one byte, as most are, without a call; any other by `long`.
    #[inline(always)]
    fn short_or<T: From<u8>>(&mut self, long: fn(&mut Self) -> T) -> T {
        let [byte @ ..0x80, rest @ ..] = self.rest else { return long(self) };
        self.rest = rest;
        T::from(*byte)
    }

    #[inline(never)]
    fn u32(&mut self) -> u32 {
        self.short_or(|r| u32::try_from(r.varint()).unwrap_or_else(|_| r.refuse(0)))
    }

    fn variant<T: Copy, const N: usize>(&mut self, variants: &[T; N]) -> T {
        variants.get(usize::from(self.byte())).copied().unwrap_or_else(|| self.refuse(variants[0]))
    }

    /// Which of two variants follows, or whether an option is present.
    #[inline(never)]
    fn is_second(&mut self) -> bool {
        self.variant(&[false, true])
    }

    #[inline(never)]
    fn float(&mut self) -> f32 {
        let Some((word, rest)) = self.rest.split_first_chunk() else { return self.refuse(0.0) };
        self.rest = rest;
        f32::from_le_bytes(*word)
    }

    #[inline(never)]
    fn bytes(&mut self) -> &'a [u8] {
        let length = self.u32() as usize;
        self.rest.split_off(..length).unwrap_or_else(|| self.refuse(&[]))
    }

    #[inline(never)]
    fn text(&mut self) -> &'a str {
        str::from_utf8(self.bytes()).unwrap_or_else(|_| self.refuse(""))
    }

    fn floats(&mut self) -> Floats<'a> {
        Floats(self.bytes())
    }

    fn list<T>(&mut self) -> List<'a, T> {
        List(self.bytes(), PhantomData)
    }
}

/// Undoes the zigzag encoding of a signed number: 0, -1, 1, -2 and so on.
fn signed(zigzag: u64) -> i64 {
    (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()
}

impl Decode<'_> for Node {
    #[inline(always)]
    fn decode(r: &mut Reader) -> Self {
        use {Binary::*, Unary::*};
        let small = |r: &mut Reader| r.short_or(Reader::u32);
        match r.byte() {
            0 => Self::State(r.byte()),
            1 => Self::Ranged(r.byte()),
            2 => Self::Held(r.byte()),
            3 => Self::Decimal {
                digits: signed(r.short_or(Reader::varint)),
                exponent: i16::try_from(signed(small(r).into())).unwrap_or_else(|_| r.refuse(0)),
            },
            4 => Self::Pi,
            5 => Self::Unary(r.variant(&[Neg, Square, Abs, Sqrt, Exp, Ln, Sin, Cos, Atan, Tanh, Step]), small(r)),
            6 => Self::Binary(r.variant(&[Add, Sub, Mul, Div, Min, Max]), small(r), small(r)),
            _ => r.refuse(Self::Pi),
        }
    }
}

impl Decode<'_> for Id {
    fn decode(r: &mut Reader) -> Self {
        r.u32()
    }
}

impl<'a> Decode<'a> for Floats<'a> {
    fn decode(r: &mut Reader<'a>) -> Self {
        r.floats()
    }
}

fn motion(r: &mut Reader) -> Motion {
    if r.is_second() { Motion::Update(r.u32()) } else { Motion::Rate(r.u32()) }
}

impl<'a> Decode<'a> for State<'a> {
    fn decode(r: &mut Reader<'a>) -> Self {
        Self { name: r.text(), unit: r.text(), range: [r.u32(), r.u32()], motion: motion(r) }
    }
}

/// A [`State`] read only for its motion, without the cost of checking its text again.
pub(crate) struct Moving(pub Motion);

impl Decode<'_> for Moving {
    fn decode(r: &mut Reader) -> Self {
        let _name_unit_and_range = (r.bytes(), r.bytes(), r.u32(), r.u32());
        Self(motion(r))
    }
}

impl<'a> Decode<'a> for Ranged<'a> {
    fn decode(r: &mut Reader<'a>) -> Self {
        Self { name: r.text(), range: [r.u32(), r.u32()] }
    }
}

impl<'a> Decode<'a> for Named<'a> {
    fn decode(r: &mut Reader<'a>) -> Self {
        Self { name: r.text(), node: r.u32() }
    }
}

impl Decode<'_> for Constraint {
    fn decode(r: &mut Reader) -> Self {
        Self { fresh: r.u32(), holding: r.u32() }
    }
}

impl<'a> Decode<'a> for System<'a> {
    #[inline(always)]
    fn decode(r: &mut Reader<'a>) -> Self {
        Self {
            nodes: r.list(),
            states: r.list(),
            ranged: r.list(),
            constants: r.list(),
            signals: r.list(),
            constraints: r.list(),
            sampling: r.is_second().then(|| Sampling { period: r.u32(), delay: r.byte(), holds: r.list() }),
        }
    }
}

impl<'a> Decode<'a> for Contents<'a> {
    #[inline(always)]
    fn decode(r: &mut Reader<'a>) -> Self {
        Self {
            name: r.text(),
            method: r.text(),
            system: r.bytes(),
            network: Network {
                inputs: r.floats(),
                layers: r.list(),
                head: if r.is_second() { Head::Linear } else { Head::Squares },
                offsets: r.floats(),
                output_weights: r.floats(),
                factor: r.floats(),
            },
            c_max: r.float(),
            ceiling: r.float(),
            error_bound: r.float(),
            claim: if r.is_second() {
                Claim::Trap { c_min: r.float(), witness: r.floats() }
            } else {
                Claim::Basin { epsilon: r.float(), parts: r.bytes(), cores: r.floats() }
            },
        }
    }
}
