//! One fault, and where in the traffic it falls.

use std::time::Duration;

use fastrand::Rng;

use crate::Direction;

/// What a [`FaultProxy`](super::FaultProxy) does to a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NetworkFault {
    /// Both ends get a TCP reset.
    Reset,
    /// A reply stops short, and the connection closes as if that were all of it.
    CutReply,
    /// The same, to a request or an upload.
    CutRequest,
    /// Bytes are held back and then delivered, even if their sender has given up by then.
    Stall,
    /// Nothing more arrives in one direction, and the connection stays open.
    Silence,
}

impl NetworkFault {
    /// Every kind.
    pub const ALL: [Self; 5] =
        [Self::Reset, Self::CutReply, Self::CutRequest, Self::Stall, Self::Silence];
}

/// A fault for [`FaultProxy::arm`](super::FaultProxy::arm).
#[derive(Clone, Debug, PartialEq)]
pub struct Strike {
    pub(super) fault: NetworkFault,
    pub(super) stall: Duration,
    direction: Direction,
    after: Distance,
}

#[derive(Clone, Debug, PartialEq)]
enum Distance {
    /// This falls mostly into the bodies of large files.
    Bytes(usize),
    /// This falls into logins, commands and their replies. `share` of the message still passes.
    Messages { count: usize, share: f64 },
}

impl Strike {
    /// Places `fault` within the next few messages or the next `bytes`. A stall lasts from half of
    /// the client's `timeout` to two and a half times it.
    pub fn draw(random: &mut Rng, fault: NetworkFault, bytes: usize, timeout: Duration) -> Self {
        let direction = match (fault, random.bool()) {
            (NetworkFault::CutRequest, _) => Direction::ToServer,
            (NetworkFault::CutReply, _) | (_, true) => Direction::ToClient,
            (_, false) => Direction::ToServer,
        };
        let after = match random.u8(..4) {
            0 => Distance::Messages { count: random.usize(..12), share: 0.0 },
            1 => Distance::Messages { count: random.usize(..12), share: random.f64() },
            _ => Distance::Bytes(random.usize(..=bytes)),
        };
        Self { fault, stall: timeout.mul_f64(0.5 + 2.0 * random.f64()), direction, after }
    }

    /// Counts `len` bytes that pass. If the fault falls among them, says how many go before it.
    pub(super) fn count(
        &mut self,
        direction: Direction,
        len: usize,
        starts_message: bool,
    ) -> Option<usize> {
        match &mut self.after {
            _ if direction != self.direction => {}
            Distance::Bytes(left) if *left < len => return Some(*left),
            Distance::Bytes(left) => *left -= len,
            Distance::Messages { .. } if !starts_message => {}
            Distance::Messages { count: 0, share } => return Some((len as f64 * *share) as usize),
            Distance::Messages { count, .. } => *count -= 1,
        }
        None
    }
}
