//! A PID segment as a FHIR Patient, after HL7's v2-to-FHIR mapping, so that both protocols share one reader.

use serde_json::{Value, json};

use super::acknowledgement::{ErrorCode, Rejection};
use super::identifier::Identifier;
use super::message::{Composite, Segment};
use crate::fhir::date::parse_date_time;
use crate::fhir::system::{MOTHERS_MAIDEN_NAME, SSN};

/// Empty strings stand for absent elements, which the FHIR reader accepts.
pub(super) fn convert_patient(pid: Segment<'_>, identifiers: &[Identifier]) -> Result<Value, Rejection> {
    let mut identifiers: Vec<_> = identifiers.iter().map(Identifier::to_json).collect();
    identifiers.push(json!({"system": SSN, "value": pid.get(19, 1)}));
    let home = pid.get_field(13).flat_map(|contact| convert_contact(contact, "home"));
    let work = pid.get_field(14).flat_map(|contact| convert_contact(contact, "work"));
    let is_single_birth = convert_flag(pid, 24) == Some(false);
    Ok(json!({
        "resourceType": "Patient",
        "identifier": identifiers,
        "name": pid.get_field(5).map(convert_name).collect::<Vec<_>>(),
        "extension": [{"url": MOTHERS_MAIDEN_NAME, "valueString": pid.get(6, 1)}],
        "birthDate": convert_date_field(pid, 7, "PID-7")?,
        "gender": match pid.get(8, 1).to_ascii_uppercase().as_str() {
            "" => "",
            "F" | "FEMALE" => "female",
            "M" | "MALE" => "male",
            "O" | "A" | "N" | "X" => "other",
            _ => "unknown",
        },
        "address": pid.get_field(11).filter_map(convert_address).collect::<Vec<_>>(),
        "telecom": home.chain(work).collect::<Vec<_>>(),
        "multipleBirthBoolean": convert_flag(pid, 24),
        // Many senders write birth order 1 for every single birth.
        "multipleBirthInteger": pid.get(25, 1).parse::<u8>().ok().filter(|&order| {
            !is_single_birth && (order > 1 || convert_flag(pid, 24) == Some(true))
        }),
        "deceasedDateTime": convert_date_field(pid, 29, "PID-29")?,
        "deceasedBoolean": convert_flag(pid, 30),
    }))
}

fn convert_flag(pid: Segment<'_>, number: usize) -> Option<bool> {
    match pid.get(number, 1).as_str() {
        "Y" | "y" => Some(true),
        "N" | "n" => Some(false),
        _ => None,
    }
}

/// An XPN. The use comes from HL7 table 0200.
fn convert_name(name: Composite<'_>) -> Value {
    let usage = match name.get(7).as_str() {
        "L" | "R" => "official",
        "D" => "usual",
        "N" => "nickname",
        "M" => "maiden",
        "B" | "BAD" | "NOUSE" => "old",
        "TEMP" | "NB" | "NAV" => "temp",
        "S" | "MSK" => "anonymous",
        _ => "",
    };
    // Without a given name, a middle name would be read as one.
    let given = if name.get(2).is_empty() { Vec::new() } else { vec![name.get(2), name.get(3)] };
    json!({
        "use": usage, "family": name.get(1), "given": given, "suffix": [name.get(4)], "prefix": [name.get(5)],
        "period": convert_period(name, [12, 13], Some(10)),
    })
}

/// An XAD, unless it is a place of birth or origin. The use comes from HL7 table 0190.
fn convert_address(address: Composite<'_>) -> Option<Value> {
    let usage = match address.get(7).as_str() {
        "BDL" | "BR" | "F" | "N" => return None,
        "H" | "P" => "home",
        "B" | "O" => "work",
        "BI" => "billing",
        "V" => "temp",
        "BA" => "old",
        _ => "",
    };
    // The first subcomponent is the whole line. The others are the street name and house number, if it is not.
    let [line, street_name, number] = [1, 2, 3].map(|subcomponent| address.get_subcomponent(1, subcomponent));
    let street = match () {
        () if line.is_empty() => format!("{number} {street_name}"),
        () if line.contains(&street_name) => line,
        () => format!("{line} {street_name}"),
    };
    Some(json!({
        "use": usage, "line": [street, address.get(2)], "city": address.get(3), "state": address.get(4),
        "postalCode": address.get(5), "country": address.get(6), "period": convert_period(address, [13, 14], Some(12)),
    }))
}

/// An XTN, which may hold both a number and an email address.
fn convert_contact(contact: Composite<'_>, usage: &str) -> [Value; 2] {
    let [text, equipment, country, area, local, unformatted] = [1, 3, 5, 6, 7, 12].map(|number| contact.get(number));
    let number = match () {
        () if !area.is_empty() && !local.is_empty() && !country.is_empty() => {
            format!("+{} {area} {local}", country.trim_start_matches('+'))
        }
        () if !area.is_empty() && !local.is_empty() => format!("{area} {local}"),
        () => [&text, &unformatted, &local].into_iter().find(|part| !part.is_empty()).cloned().unwrap_or_default(),
    };
    let email = [contact.get(4), text].into_iter().find(|part| part.contains('@')).unwrap_or_default();
    let system = match equipment.as_str() {
        "FX" => "fax",
        "BP" => "pager",
        _ => "phone",
    };
    let number_usage = if equipment == "CP" && usage == "home" { "mobile" } else { usage };
    let (period, rank) = (convert_period(contact, [13, 14], None), contact.get(18).parse::<u16>().ok());
    [(system, if number.contains('@') { "" } else { &number }, number_usage), ("email", &email, usage)].map(
        |(system, value, usage)| json!({"system": system, "value": value, "use": usage, "period": period, "rank": rank}),
    )
}

/// From the effective and expiration date components, or else from the older date range component.
pub(super) fn convert_period(value: Composite<'_>, components: [usize; 2], range: Option<usize>) -> Value {
    let [start, end] = [0, 1].map(|index| {
        convert_date(&value.get(components[index])).or_else(|| convert_date(&value.get_subcomponent(range?, index + 1)))
    });
    json!({"start": start, "end": end})
}

fn convert_date_field(pid: Segment<'_>, number: usize, location: &'static str) -> Result<String, Rejection> {
    let text = pid.get(number, 1);
    // Zeros are how many senders write an unknown date.
    if text.bytes().all(|byte| byte == b'0') {
        return Ok(String::new());
    }
    convert_date(&text).ok_or_else(|| {
        Rejection::new(ErrorCode::DataType, location, format!("{location} is not a calendar date as YYYY[MM[DD]]."))
    })
}

/// The date of a DTM, as FHIR writes it. A month or day of `00` is unknown.
fn convert_date(text: &str) -> Option<String> {
    let digits = text.replace('-', "");
    let digit_count = digits.bytes().take_while(u8::is_ascii_digit).count().min(8);
    let parts = [0..4, 4..6, 6..8].map(|range| digits[..digit_count].get(range));
    let date = parts.into_iter().flatten().take_while(|&part| part != "00").collect::<Vec<_>>().join("-");
    (digit_count.is_multiple_of(2) && parse_date_time(&date).is_some()).then_some(date)
}

/// A DTM that has a time of day, as a FHIR dateTime. It has a UTC offset only if the DTM has one.
pub(super) fn convert_date_time(text: &str) -> Option<String> {
    let (local, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let (hour, minute, second) =
        (local.get(8..10)?, local.get(10..12)?, local.get(12..).filter(|rest| !rest.is_empty()));
    let offset = offset.split_at_checked(3).map(|(hours, minutes)| format!("{hours}:{minutes}")).unwrap_or_default();
    let date_time = format!("{}T{hour}:{minute}:{}{offset}", convert_date(local)?, second.unwrap_or("00"));
    parse_date_time(&date_time).map(|_| date_time)
}
