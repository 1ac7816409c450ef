//! Malformed, endless and cut-off replies from a DataNode.

use std::sync::{Arc, Mutex};

use dp_fs::{ErrorKind, Settings};
use futures::future::join_all;
use prost::encoding::encode_varint;

use crate::scripted::data_node::{DataNode, Fault};
use crate::scripted::packets::{
    CHUNK, CRC32C, PACKET, PacketHeader, acknowledgement, consent, content, packet, packet_of,
};
use crate::scripted::wire::{delimited, fields};
use crate::scripted::{Cluster, FILE_SIZE};
use crate::support::impatient;

/// Faults that fit any point of a transfer.
fn broken_replies() -> Vec<Fault> {
    vec![
        Fault::Raw(Vec::new()),
        Fault::Raw(vec![0]),
        Fault::Raw(vec![40, 8]),
        Fault::Raw(delimited([0xff; 20])),
        Fault::Raw(varint(u64::MAX)),
        Fault::Raw(b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec()),
        Fault::Endless(vec![0xff; 4096]),
        Fault::Endless(vec![0; 4096]),
        Fault::Silence,
    ]
}

fn varint(value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(value, &mut bytes);
    bytes
}

fn failing_from(first_reply: u64, fault: Fault) -> Cluster {
    Cluster::start(DataNode::failing_from(first_reply, fault), |_, _| None)
}

async fn read_error(reply: u64, fault: Fault, settings: Settings) -> String {
    let connection = failing_from(reply, fault).connect(settings.with_retries(0)).await;
    let error = connection.read_bytes("file").await.map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Temporary, "{error}");
    error.to_string()
}

async fn write_error(reply: u64, fault: Fault, settings: Settings) -> String {
    let cluster = failing_from(reply, fault);
    let connection = cluster.connect(settings.with_retries(0)).await;
    let error = connection.put("file", content(0, FILE_SIZE)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Temporary, "{error}");
    assert_eq!(
        ["complete", "rename2"].map(|call| cluster.name_node.count(call)),
        [0, 0],
        "{error}"
    );
    error.to_string()
}

#[tokio::test]
async fn a_broken_reply_fails_a_read() {
    let faults = [0, 1].map(|reply| broken_replies().into_iter().map(move |fault| (reply, fault)));
    join_all(
        faults.into_iter().flatten().map(|(reply, fault)| read_error(reply, fault, impatient())),
    )
    .await;
}

#[tokio::test]
async fn a_broken_reply_fails_a_write_before_it_is_published() {
    // The answer to the request, to the two packets of data, and to the last one.
    let faults =
        (0..4).flat_map(|reply| broken_replies().into_iter().map(move |fault| (reply, fault)));
    join_all(faults.map(|(reply, fault)| write_error(reply, fault, impatient()))).await;
}

#[tokio::test]
async fn a_huge_status_or_acknowledgement_is_refused_as_soon_as_it_is_announced() {
    for length in [64 * 1024 + 1, 1 << 31, 1 << 40, 1 << 62, u64::MAX] {
        let (huge, settings) = (|| Fault::Stall(varint(length)), Settings::default);
        for error in [
            read_error(0, huge(), settings()).await,
            write_error(0, huge(), settings()).await,
            write_error(1, huge(), settings()).await,
        ] {
            assert!(error.contains(&format!("{length} bytes, over the limit of 65536")), "{error}");
        }
    }
}

#[tokio::test]
async fn each_fault_in_a_read_is_named() {
    let announcing =
        |payload, length| PacketHeader { length, ..PacketHeader::default() }.announcing(payload);
    let mut flipped = packet(0, PACKET);
    flipped[1000] ^= 1;
    for (reply, bytes, expected) in [
        (0, delimited(fields().number(1, 1).bytes(5, "no such block")), "no such block"),
        (0, delimited(fields().number(1, 0)), "no word on checksums"),
        (0, consent(9, CHUNK, 0), "an unknown checksum"),
        (0, consent(CRC32C, 0, 0), "an unknown checksum"),
        (0, consent(CRC32C, u32::MAX.into(), 0), "an unknown checksum"),
        (0, consent(CRC32C, CHUNK, CHUNK), "another offset"),
        (1, announcing(u32::MAX, 512), "over the limit of 16777216"),
        (1, announcing(16 * 1024 * 1024 + 1, 512), "over the limit of 16777216"),
        (1, vec![0, 0, 0, 4, 0xff, 0xff], "over the limit of 1024"),
        (1, announcing(520, u32::MAX), "more than was asked for"),
        (1, announcing(0, 512), "lengths disagree"),
        (1, announcing(516, 512), "lengths disagree"),
        (1, packet(0, FILE_SIZE + CHUNK), "more than was asked for"),
        (1, packet(0, 0), "less than was asked for"),
        (1, packet(CHUNK, PACKET), "out of order"),
        (1, packet_of(1, 0, &content(0, PACKET), CRC32C), "out of order"),
        (1, flipped, "a wrong checksum"),
    ] {
        let error = read_error(reply, Fault::Stall(bytes), Settings::default()).await;
        assert!(error.contains(expected), "{expected}: {error}");
    }
    read_error(1, Fault::Endless(packet(0, PACKET)), Settings::default()).await;
}

#[tokio::test]
async fn a_flipped_bit_is_found_in_any_chunk_or_checksum_of_a_packet() {
    for length in [8 * CHUNK, 8 * CHUNK - 1] {
        let honest = packet(0, length);
        let data = honest.len() - length as usize;
        for position in (data - 8 * 4..data).step_by(3).chain((data..honest.len()).step_by(511)) {
            let mut flipped = honest.clone();
            flipped[position] ^= 1 << (position % 8);
            let error = read_error(1, Fault::Raw(flipped), Settings::default()).await;
            assert!(error.contains("a wrong checksum"), "{position}: {error}");
        }
    }
}

#[tokio::test]
async fn each_fault_in_an_acknowledgement_is_named() {
    for (fault, expected) in [
        (Fault::Stall(acknowledgement(0, &[2])), "a wrong checksum"),
        (Fault::Stall(acknowledgement(-2, &[8])), "restarting"),
        (Fault::Stall(acknowledgement(0, &[])), "does not fit"),
        (Fault::Stall(acknowledgement(0, &[0, 0])), "does not fit"),
        (Fault::Stall(acknowledgement(0, &[0, 1])), "does not fit"),
        (Fault::Stall(acknowledgement(1, &[0])), "does not fit"),
        (Fault::Endless(acknowledgement(0, &[0])), "does not fit"),
        (Fault::Endless(acknowledgement(-1, &[0])), "does not fit"),
    ] {
        let error = write_error(1, fault, Settings::default()).await;
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[tokio::test]
async fn a_reply_that_is_damaged_or_cut_anywhere_gives_the_whole_file_or_an_error() {
    const SIZE: u64 = 700;
    let end = packet_of(1, SIZE, &[], CRC32C);
    let honest = [consent(CRC32C, CHUNK, 0), packet(0, SIZE), end.clone()].concat();
    let (head, needed) = (honest.len() - end.len() - SIZE as usize, honest.len() - end.len());
    let cuts = (0..head).chain([head + 100]).chain(needed - 1..=honest.len());
    let cuts = cuts.map(|length| (honest[..length].to_vec(), Some(length >= needed)));
    let mut random = fastrand::Rng::with_seed(3);
    let damaged = (0..300).map(|_| {
        let mut bytes = honest.clone();
        bytes[random.usize(..head + 4)] = random.u8(..);
        (bytes, None)
    });

    let reply = Arc::new(Mutex::new(Vec::new()));
    let next = Arc::clone(&reply);
    let data_node = DataNode::start(move |_| Some(Fault::Raw(next.lock().unwrap().clone())));
    let cluster = Cluster::holding(data_node, SIZE, SIZE);
    let connection = cluster.connect(Settings::default().with_retries(0)).await;
    for (bytes, must_succeed) in cuts.chain(damaged) {
        reply.lock().unwrap().clone_from(&bytes);
        let read = connection.read_bytes("file").await;
        assert!(must_succeed.is_none_or(|expected| read.is_ok() == expected), "{bytes:?}");
        match read {
            Ok(found) => assert!(found == content(0, SIZE), "{bytes:?}"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Temporary, "{error}"),
        }
    }
}
