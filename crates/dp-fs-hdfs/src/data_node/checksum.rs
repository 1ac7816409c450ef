//! The checksums that travel with a block: one for each chunk, which is usually 512 bytes.

use std::sync::LazyLock;

use super::messages::ChecksumChoice;

const NONE: i32 = 0;
const CRC32: i32 = 1;
const CRC32C: i32 = 2;
const LARGEST_CHUNK: u32 = 1024 * 1024;
const USUAL_CHUNK: usize = 512;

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
        let sums = sums.as_chunks().0;
        match (self.algorithm, self.chunk_size) {
            (NONE, _) => true,
            // One long CRC is much quicker than many short ones.
            (CRC32C, USUAL_CHUNK) if data.len() == sums.len() * USUAL_CHUNK => {
                crc_fast::crc32_iscsi(data) == joined(sums)
            }
            _ => self.sums(data).eq(sums.iter().copied()),
        }
    }
}

/// The CRC32C of a row of usual chunks, from the CRC32C of each. A CRC is linear: that of two
/// pieces is the first one's, carried past the second's length, XOR the second one's.
fn joined(sums: &[[u8; 4]]) -> u32 {
    /// What each value of each byte of a CRC becomes when it is carried past one chunk.
    static CARRIED: LazyLock<[[u32; 256]; 4]> = LazyLock::new(|| {
        // The first four bytes of a chunk are XORed into the CRC so far.
        let starting_with = |sum: u32| {
            let mut chunk = [0; USUAL_CHUNK];
            chunk[..4].copy_from_slice(&sum.to_le_bytes());
            crc_fast::crc32_iscsi(&chunk)
        };
        let of_zeros = starting_with(0);
        [0, 8, 16, 24].map(|shift| {
            std::array::from_fn(|byte| starting_with((byte as u32) << shift) ^ of_zeros)
        })
    });
    let tables = &*CARRIED;
    sums.iter().fold(0, |so_far: u32, sum| {
        let carried = tables.iter().zip(so_far.to_le_bytes());
        carried.fold(u32::from_be_bytes(*sum), |all, (table, byte)| all ^ table[usize::from(byte)])
    })
}
