//! An index from each patient of a job to its rows.

use super::Dedupe;
use crate::table::Row;
use crate::util::parallel;

/// The rows of each patient. Patients and rows are in an order that does not depend on the order of the input.
pub(crate) struct Members<'a> {
    job: &'a Dedupe,
    /// In a link, each patient's rows of the first table precede those of the second.
    rows: Vec<u32>,
    starts: Vec<u32>,
    patient_of_row: Vec<u32>,
}

impl<'a> Members<'a> {
    pub fn new(job: &'a Dedupe) -> Self {
        let get_sort_key = |(row, &patient): (u32, _)| {
            (patient, job.is_in_second_table(row), job.distinct_records.keys[row as usize], row)
        };
        let mut sorted: Vec<_> = (0..).zip(&job.patients).map(get_sort_key).collect();
        parallel::sort(&mut sorted);
        let (mut starts, mut patient_of_row) = (vec![0], vec![0; sorted.len()]);
        for (patient, run) in sorted.chunk_by(|a, b| a.0 == b.0).enumerate() {
            run.iter().for_each(|entry| patient_of_row[entry.3 as usize] = patient as u32);
            starts.push(starts[patient] + run.len() as u32);
        }
        Self { job, rows: sorted.into_iter().map(|entry| entry.3).collect(), starts, patient_of_row }
    }

    pub fn patient_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get_patient(&self, row: u32) -> u32 {
        self.patient_of_row[row as usize]
    }

    pub fn get_rows(&self, patient: u32) -> &[u32] {
        &self.rows[self.starts[patient as usize] as usize..self.starts[patient as usize + 1] as usize]
    }

    /// A patient's rows in the first table and in the second.
    fn split_rows(&self, patient: u32) -> (&[u32], &[u32]) {
        let rows = self.get_rows(patient);
        rows.split_at(rows.partition_point(|&row| !self.job.is_in_second_table(row)))
    }

    /// The number of pairs inside a patient. In a link, only pairs across the two tables count.
    pub fn count_pairs(&self, patient: u32) -> u64 {
        let (first, second) = self.split_rows(patient);
        let (first, second) = (first.len() as u64, second.len() as u64);
        if self.job.second_table.is_some() { first * second } else { first * (first - 1) / 2 }
    }

    /// The pairs between two patients, as products of two sets of rows.
    pub fn get_row_products(&self, patients: [u32; 2]) -> [[&[u32]; 2]; 2] {
        let [a, b] = patients.map(|patient| self.split_rows(patient));
        if self.job.second_table.is_some() { [[a.0, b.1], [b.0, a.1]] } else { [[a.0, b.0], [&[], &[]]] }
    }

    /// The pair at `index` among those between two patients, or inside one patient that is given twice.
    pub fn get_row_pair(&self, patients: [u32; 2], index: u64) -> (u32, u32) {
        let [first, second] = self.get_row_products(patients);
        if patients[0] == patients[1] && self.job.second_table.is_none() {
            let later = (8 * index + 1).isqrt().div_ceil(2);
            return (first[0][(index - later * (later - 1) / 2) as usize], first[0][later as usize]);
        }
        let first_count = first[0].len() as u64 * first[1].len() as u64;
        let ([lefts, rights], index) = if index < first_count { (first, index) } else { (second, index - first_count) };
        (lefts[(index / rights.len() as u64) as usize], rights[(index % rights.len() as u64) as usize])
    }

    /// A patient's distinct records.
    pub fn get_records(&self, patient: u32) -> Vec<Row<'a>> {
        let mut records: Vec<u32> =
            self.get_rows(patient).iter().map(|&row| self.job.distinct_records.get_record_index(row)).collect();
        records.sort_unstable();
        records.dedup();
        records.into_iter().map(|record| self.job.table().row(record)).collect()
    }
}
