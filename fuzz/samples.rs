//! What the fuzz targets share.

use samepatient::{Field, Record};

/// A duplicate, twins and a newborn.
pub fn records() -> Vec<Record> {
    use Field::{BirthDate, Family, Given, Id, Phone, Source, Ssn, Street};
    let rows = [
        ["1", "north", "Jayden", "Whitlock", "2019-06-18", "418 Larkspur Ave #2", "617-402-7718", "214-58-3307"],
        ["2", "south", "Jaydne", "Whitlock", "06/18/2019", "418 Larkspur Avenue", "", "3307"],
        ["3", "north", "Kayden", "Whitlock", "2019-06-18", "418 Larkspur Ave #2", "617-402-7718", ""],
        ["4", "north", "Baby Boy B", "Whitlock", "2019-06", "", "617-402-7718", ""],
        ["5", "south", "秀英", "王", "1958-10-32", "", "", ""],
    ];
    rows.map(|row| [Id, Source, Given, Family, BirthDate, Street, Phone, Ssn].into_iter().zip(row).collect()).into()
}

/// Overwrites bytes of a valid stored form: each three bytes of `edits` are a place and its new value. The target
/// then mends the checksums, which random bytes would never get past.
pub fn corrupt_bytes(valid: &[u8], edits: &[u8]) -> Vec<u8> {
    let mut bytes = valid.to_vec();
    for &[low, high, value] in edits.as_chunks().0 {
        bytes[usize::from(u16::from_le_bytes([low, high])) % valid.len()] = value;
    }
    bytes
}
