//! The checksums that travel with a block: one for each chunk, which is usually 512 bytes.

use super::messages::ChecksumChoice;

const NONE: i32 = 0;
const CRC32: i32 = 1;
const CRC32C: i32 = 2;
const LARGEST_CHUNK: u32 = 1024 * 1024;

#[derive(Clone, Copy)]
pub(crate) struct Checksum {
    algorithm: i32,
    pub(crate) chunk_size: usize,
}

impl Checksum {
    pub(super) fn new(ChecksumChoice { algorithm, chunk_size }: ChecksumChoice) -> Option<Self> {
        let is_possible =
            (NONE..=CRC32C).contains(&algorithm) && (1..=LARGEST_CHUNK).contains(&chunk_size);
        is_possible.then_some(Self { algorithm, chunk_size: chunk_size as usize })
    }

    /// What a cluster with these defaults is sent. That is never "none".
    pub(crate) fn for_writing(algorithm: Option<i32>, chunk_size: u32) -> Option<Self> {
        let algorithm = if algorithm == Some(CRC32) { CRC32 } else { CRC32C };
        Self::new(ChecksumChoice { algorithm, chunk_size })
    }

    pub(super) fn choice(self) -> ChecksumChoice {
        ChecksumChoice { algorithm: self.algorithm, chunk_size: self.chunk_size as u32 }
    }

    /// How many bytes the sums of `length` bytes take.
    pub(super) fn size_for(self, length: usize) -> usize {
        if self.algorithm == NONE { 0 } else { 4 * length.div_ceil(self.chunk_size) }
    }

    pub(super) fn sums(self, data: &[u8]) -> impl Iterator<Item = [u8; 4]> {
        let sum = match self.algorithm {
            CRC32 => crc_fast::crc32_iso_hdlc,
            _ => crc_fast::crc32_iscsi,
        };
        data.chunks(self.chunk_size).map(move |chunk| sum(chunk).to_be_bytes())
    }

    pub(super) fn matches(self, data: &[u8], sums: &[u8]) -> bool {
        self.algorithm == NONE || self.sums(data).eq(sums.as_chunks().0.iter().copied())
    }
}
