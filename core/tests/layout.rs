//! Delimited exports as real systems write them.

use samepatient::Cells;
use samepatient::input::layout::read_delimited;
use samepatient::output::spreadsheet::write_rows;
use samepatient::util::hash::combine;

const HEADER: &str = "id,given,family,birth_date,height\n";
const ROWS: [&str; 3] = ["1,Ana,Ruiz,1990-01-13,61", "2,Ben,Okafor,1951-07-02,70", "3,Cy,Page,2004-11-30,66"];

fn read_rows(text: &str) -> Vec<String> {
    let table = read_delimited(text, &[]).expect("the text is readable");
    let join_row = |row| table.columns.iter().map(|column| column.get(row)).collect::<Vec<_>>().join(",");
    (0..table.row_count).map(join_row).collect()
}

fn get_error(text: &str) -> String {
    read_delimited(text, &[]).err().expect("the text is refused").message
}

fn build_export(footer: &str) -> String {
    format!("{HEADER}{}\n{footer}\n", ROWS.join("\n"))
}

#[test]
fn literal_quotes_in_an_unquoted_export_are_kept() {
    let cases = [
        ["1,\"Bud,Ruiz,1990-01-13,61", ROWS[1], "3,Cy,Page,2004-11-30,70\""],
        ["1,\"Bud,Ruiz,1990-01-13,61", ROWS[1], "3,Cy\",Page,2004-11-30,66"],
        ["1,\"Bud,Ruiz,1990-01-13,70\"", ROWS[1], ROWS[2]],
        ["1,Ana,Ruiz,1990-01-13,\"tall", "2\",Ben,Okafor,1951-07-02,70", ROWS[2]],
        ["1,Ana,Ruiz,1990-01-13,\"tall", ROWS[1], "3,Cy,Page,2004-11-30,70\""],
        [ROWS[0], ROWS[1], "3,\"Cy,Page,2004-11-30,66"],
    ];
    for rows in cases {
        for delimiter in ["|", "\t"] {
            assert_eq!(read_rows(&format!("{HEADER}{}", rows.join("\n")).replace(',', delimiter)), rows);
        }
    }
}

#[test]
fn quotes_that_merge_rows_are_refused_by_line() {
    for rows in [
        "1,\"Bud,Ruiz,1990-01-13,61\n2,Ben,Okafor,1951-07-02,70\"\n",
        "1,\"Bud,Ruiz,1990-01-13,61\n2,Ben\",Okafor,1951-07-02,70\n",
        "1,\"Bud,Ruiz,1990-01-13,5'7\" tall\n",
    ] {
        assert!(get_error(&format!("{HEADER}{rows}")).starts_with("Line 2 opens a quote"), "{rows}");
    }
    let partly_quoted = "id|given|family\n1|\"Ana\"|Ruiz\n\n2|\"Bud|Okafor\n3|Cy|Page\n";
    assert!(get_error(partly_quoted).starts_with("Line 4 opens a quote"));
}

#[test]
fn quoted_cells_in_a_tab_separated_file_are_unquoted() {
    let text = "id\tgiven\tstreet\tfamily\n1\t\"Ana \"\"Annie\"\"\"\t\"9 Elm St\nApt\t2\"\tRuiz\n";
    assert_eq!(read_rows(text), ["1,Ana \"Annie\",9 Elm St\nApt\t2,Ruiz"]);
}

#[test]
fn concatenated_exports_are_aligned_by_name() {
    for second_header in [
        "family,id,birth_date,given,height",
        "\u{feff}FAMILY,ID,BIRTH_DATE,GIVEN,HEIGHT",
        "Last Name,id,DOB,First Name,height",
        "Total: 2\nMonthly extract\nfamily,id,birth_date,given,height",
    ] {
        let text =
            format!("Monthly extract\n{HEADER}{}\n{}\n{second_header}\nPage,3,2004-11-30,Cy,66", ROWS[0], ROWS[1]);
        assert_eq!(read_rows(&text), ROWS, "{second_header}");
    }
    assert_eq!(read_rows("given,family\nAna,Ruiz\nfamily,given\nOkafor,Ben\n"), ["Ana,Ruiz", "Ben,Okafor"]);
    assert_eq!(read_rows(&build_export("family,given,id\nLee,Di,4"))[3], "4,Di,Lee,,");
}

#[test]
fn a_second_header_that_cannot_be_aligned_is_refused_by_line() {
    for (footer, expected) in [
        ("id,given,family,phone,height\n4,Di,Lee,6175550142,60", "Line 5 is a second header"),
        ("id;given;family;birth_date;height\n4;Di;Lee;1980-02-02;60", "Line 5 is a second header"),
        ("family,given,id\nLee,Di,4,1980-02-02", "Line 6 has more cells"),
    ] {
        assert!(get_error(&build_export(footer)).starts_with(expected), "{footer}");
    }
}

#[test]
fn report_footers_are_omitted() {
    for footer in [
        "Total: 3 patients",
        "Printed by J. Smith",
        "Printed by,J. Smith,2026-01-31",
        "3 row(s) returned",
        "Generated on 2026-01-31 09:30,,,,Page 1 of 1",
        "*** END OF REPORT ***",
        "Total,3\n\nSource: admissions\nConfidential",
        "Gedruckt von H. Weber",
        "Utskrivet av Karin Berg",
        ",,Total:,3",
    ] {
        assert_eq!(read_rows(&build_export(footer)), ROWS, "{footer}");
    }
    let by_name = "name,dob\nAna Ruiz,1990-01-13\nPage 1 of 2\nBen Okafor,1951-07-02\nPrinted by J. Smith\n";
    assert_eq!(read_rows(by_name), ["Ana Ruiz,1990-01-13", "Ben Okafor,1951-07-02"]);
}

#[test]
fn sparse_patients_in_the_last_row_are_kept() {
    for row in ["4,,,,", "4,,Total,1990-01-13,", "TEMP,Di,Lee,,", ",Di,,,", "4,,,,created by merge", ",,Page,,"] {
        assert_eq!(read_rows(&build_export(row)).last().map(String::as_str), Some(row));
    }
    for name in ["Page", "Count Basie", "Maria de la Luz Garcia y Lopez", "Run Chen"] {
        assert_eq!(read_rows(&format!("name,dob\nAna Ruiz,1990-01-13\n{name}\n")).len(), 2, "{name}");
    }
}

#[test]
fn a_name_that_reads_like_a_label_is_kept() {
    for row in ["Count von Stein,", "Run Du,", "Page On,1951-07-02", "Total Smith,1951-07-02"] {
        assert_eq!(read_rows(&format!("name,dob\nAna Ruiz,1990-01-13\n{row}\n"))[1], row);
    }
}

#[test]
fn a_row_of_labels_under_the_header_is_omitted() {
    let text = format!("{HEADER}Record ID,First name,Last name,Date of birth,How tall?\n{}", ROWS.join("\n"));
    assert_eq!(read_rows(&text), ROWS);
}

#[test]
fn notes_count_the_omitted_rows() {
    let text = format!("Extract\r\n\r\n{}{}", build_export("Total: 3"), ",,,,\n".repeat(1200));
    let notes = read_delimited(&text, &[]).expect("the text is readable").notes;
    assert_eq!(notes, ["2 rows above the header", "1,200 rows with no data", "1 row of totals or footers"]);
}

fn generate_text(seed: u64, alphabet: &[&str], length: u64) -> String {
    (0..length).map(|index| alphabet[(combine(seed, index) >> 20) as usize % alphabet.len()]).collect()
}

#[test]
fn written_text_reads_back_unchanged() {
    for seed in 0..300 {
        let note = generate_text(seed, &["a", ",", ";", "\"", " ", "\n", "\r", "é", "=", "|"], seed % 9);
        let columns = [["given", "Ana"], ["note", &note], ["family", "Ruiz"]].map(|it| it.map(String::from).to_vec());
        for delimiter in *b",\t" {
            let text = String::from_utf8(write_rows(&columns, 0..2, delimiter)).expect("the output is UTF-8");
            assert_eq!(read_rows(&text), [format!("Ana,{note},Ruiz")]);
        }
    }
}

#[test]
fn arbitrary_text_gives_an_error_or_columns_of_equal_length() {
    let alphabet =
        ["given", "dob", "id", "Total", "é", "7", ",", ",", "|", "\"", " ", "\n", "\r", "\u{feff}", "(", ")"];
    for seed in 0..1500 {
        if let Ok(table) = read_delimited(&generate_text(seed, &alphabet, seed % 40), &[]) {
            assert_eq!(table.names.len(), table.columns.len());
            assert!(table.columns.iter().all(|column| column.len() == table.row_count));
        }
    }
}
