//! Reads the format's types from their postcard encoding.
//!
//! Serde's derived decoders take over 8 KiB of flash for these types, and the length of a varint that
//! they accept depends on the target. This one accepts exactly what postcard writes.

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

/// The value that `bytes` hold. Trailing bytes are refused.
#[inline(always)]
pub(crate) fn decode_all<'a, T: Decode<'a>>(bytes: &'a [u8]) -> Option<T> {
    let mut list = List::new(bytes);
    list.next_by(T::decode).filter(|_| list.is_done())
}

/// Little-endian f32 values at any alignment.
#[derive(Clone, Copy, Debug)]
pub struct Floats<'a>(pub &'a [u8]);

impl<'a> Floats<'a> {
    /// The values in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = f32> + Clone + 'a {
        self.0.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes))
    }
}

/// Postcard values back to back, decoded on demand so that nothing is copied out of flash.
#[derive(Clone, Copy, Debug)]
pub struct List<'a, T>(&'a [u8], PhantomData<T>);

impl<'a, T> List<'a, T> {
    /// The values that `bytes` hold.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes, PhantomData)
    }

    /// Whether the last byte has been read. Iteration also stops at a malformed item, which leaves this false.
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// For items that are known to be there, more cheaply than the iterator.
    pub(crate) fn reader(self) -> Reader<'a> {
        Reader { rest: self.0, faulty: false }
    }

    #[inline(always)]
    pub(super) fn next_by(&mut self, decode: impl FnOnce(&mut Reader<'a>) -> T) -> Option<T> {
        let mut reader = Reader { rest: Some(self.0).filter(|rest| !rest.is_empty())?, faulty: false };
        let item = decode(&mut reader);
        (!reader.faulty).then(|| {
            self.0 = reader.rest;
            item
        })
    }
}

impl<'a, T: Decode<'a>> Iterator for List<'a, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.next_by(T::decode)
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(crate) fn item<T: Decode<'a>>(&mut self) -> T {
        T::decode(self)
    }

    pub(super) fn refuse<T>(&mut self, stand_in: T) -> T {
        self.faulty = true;
        stand_in
    }

    pub(super) fn byte(&mut self) -> u8 {
        self.rest.split_off_first().copied().unwrap_or_else(|| self.refuse(0))
    }

    /// One of the counts that end a section, where any last zeros are left out.
    pub(super) fn last_count(&mut self) -> u8 {
        match self.rest.split_off_first() {
            Some(0) if self.rest.is_empty() => self.refuse(0),
            count => count.copied().unwrap_or(0),
        }
    }

    /// Seven bits a byte, lowest first, in the fewest bytes.
    #[inline(never)]
    pub(super) fn varint(&mut self) -> u64 {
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
    pub(super) fn short_or<T: From<u8>>(&mut self, long: fn(&mut Self) -> T) -> T {
        let [byte @ ..0x80, rest @ ..] = self.rest else { return long(self) };
        self.rest = rest;
        T::from(*byte)
    }

    #[inline(never)]
    pub(super) fn u32(&mut self) -> u32 {
        self.short_or(|r| u32::try_from(r.varint()).unwrap_or_else(|_| r.refuse(0)))
    }

    pub(super) fn variant<T: Copy, const N: usize>(&mut self, variants: &[T; N]) -> T {
        variants.get(usize::from(self.byte())).copied().unwrap_or_else(|| self.refuse(variants[0]))
    }

    /// Which of two variants follows, or whether an option is present.
    #[inline(never)]
    pub(super) fn is_second(&mut self) -> bool {
        self.variant(&[false, true])
    }

    #[inline(always)]
    pub(super) fn array<const N: usize>(&mut self) -> &'a [u8; N] {
        let Some((array, rest)) = self.rest.split_first_chunk() else { return self.refuse(&[0; N]) };
        self.rest = rest;
        array
    }

    #[inline(never)]
    pub(super) fn float(&mut self) -> f32 {
        f32::from_le_bytes(*self.array())
    }

    #[inline(never)]
    pub(super) fn bytes(&mut self) -> &'a [u8] {
        let length = self.u32() as usize;
        self.rest.split_off(..length).unwrap_or_else(|| self.refuse(&[]))
    }

    #[inline(never)]
    pub(super) fn text(&mut self) -> &'a str {
        // This takes half the flash of `str::from_utf8`, which has a fast path for long texts.
        match self.bytes().utf8_chunks().next() {
            Some(chunk) if !chunk.invalid().is_empty() => self.refuse(""),
            chunk => chunk.map_or("", |chunk| chunk.valid()),
        }
    }

    pub(super) fn floats(&mut self) -> Floats<'a> {
        Floats(self.bytes())
    }

    pub(super) fn list<T>(&mut self) -> List<'a, T> {
        List::new(self.bytes())
    }
}

impl Decode<'_> for u32 {
    fn decode(r: &mut Reader) -> Self {
        r.u32()
    }
}

impl<'a> Decode<'a> for Floats<'a> {
    fn decode(r: &mut Reader<'a>) -> Self {
        r.floats()
    }
}

impl<'a> Decode<'a> for (u8, &'a [u8]) {
    fn decode(r: &mut Reader<'a>) -> Self {
        (r.byte(), r.bytes())
    }
}
