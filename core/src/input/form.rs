//! Which control of a registration form holds which field of the patient.

use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

use crate::input::frame::Role;
use crate::input::record::ReadOptions;
use crate::schema::columns::{ColumnPlan, can_identify, compact_name, recognize};
use crate::schema::field::Field;
use crate::util::error::{Error, ErrorKind, Result};

/// Substrings of a name or caption that mark a value as another person's.
const OTHER_PERSON_TERMS: &str = "EMERGEN NEXTOFKIN GUARDIAN GUARANTOR SPOUSE SUBSCRIBER HOLDER INSURANCE INSURER INSURED EMPLOYER \
    PROVIDER DOCTOR PHYSICIAN PHARMACY REFERR CAREGIVER RESPONSIBLE REPRESENTATIVE INTERPRETER BILLING NOTIFY \
    CONTACTPERSON CONTACTNAME CONTACTFIRST CONTACTLAST NOTFALL URGENCE";

/// Markers that must be whole words, because they are also substrings of unrelated words.
const OTHER_PERSON_WORDS: &str = "KIN NOK EC ICE PCP GP PARENT MOTHER FATHER PARTNER HUSBAND WIFE RELATIVE FRIEND CARER PROXY \
    WITNESS SPONSOR SCHOOL STAFF CLERK";

/// Phrases that contain a marker but refer to the patient.
const EXEMPT_PHRASES: &str = "EMERGENCYDEP EMERGENCYROOM";

/// Prefixes that form builders add to a control's name.
const CONTROL_PREFIXES: [&str; 6] = ["txt", "ddl", "input", "field", "id_", "select"];

/// The maximum number of unread controls or keys that an error message lists.
const MAX_LISTED_NAMES: usize = 20;

const PATH_SEPARATORS: [char; 4] = ['[', '.', '$', ':'];

/// The metadata of a form's controls.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Form {
    /// The controls in document order.
    pub controls: Vec<FormControl>,
    /// The fields that the site maps or excludes explicitly. No other control is read as one of them.
    pub mapped_fields: Vec<Field>,
}

/// An input, a select or a group of radio buttons.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FormControl {
    /// Its `name` attribute.
    pub name: String,
    /// Its `id` attribute.
    pub id: String,
    /// Its `autocomplete` attribute.
    pub autocomplete: String,
    /// The text of its own label.
    pub label: String,
    /// The legends, headings and ARIA labels that apply to it.
    pub captions: Vec<String>,
    /// The field that the site maps it to.
    pub field: Option<Field>,
}

/// A control that is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FormField {
    /// Its index among the controls.
    pub control: usize,
    /// The field that it is read as.
    pub field: Field,
}

impl Form {
    /// The controls that hold the patient's own values. Two candidates for one field are an error, never a guess.
    ///
    /// ```
    /// use samepatient::Field;
    /// use samepatient::input::form::{Form, FormControl, FormField};
    ///
    /// let named = |name: &str| FormControl { name: name.into(), autocomplete: "tel".into(), ..Default::default() };
    /// let form = Form { controls: vec![named("emergency_phone"), named("phone")], mapped_fields: vec![] };
    /// assert_eq!(form.plan()?, [FormField { control: 1, field: Field::Phone }]);
    /// # Ok::<(), samepatient::Error>(())
    /// ```
    pub fn plan(&self) -> Result<Vec<FormField>> {
        let mut plan: Vec<FormField> = Vec::new();
        for (index, control) in self.controls.iter().enumerate() {
            let inferred = control.infer_field().filter(|&field| self.can_read(control, field));
            plan.extend(control.field.or(inferred).map(|field| FormField { control: index, field }));
        }
        self.add_labelled_controls(&mut plan);
        let has = |plan: &[FormField], field| plan.iter().any(|read| read.field == field);
        let (has_month, has_city) = (has(&plan, Field::BirthMonth), has(&plan, Field::City));
        let has_both_names = has(&plan, Field::Given) && has(&plan, Field::Family);
        let is_inferred = |read: &FormField| self.controls[read.control].field.is_none();
        plan.retain(|read| !(is_inferred(read) && read.field == Field::FullName && has_both_names));
        for read in plan.iter_mut().filter(|read| is_inferred(read)) {
            match read.field {
                Field::BirthDate if has_month => read.field = Field::BirthDay,
                Field::Address if has_city => read.field = Field::Street,
                _ => {}
            }
        }
        self.check_unambiguous(&plan)?;
        if !plan.iter().any(|read| can_identify(&Role::Field(read.field))) {
            let message = "No control of the form holds anything to match patients on. Use names such as \
                `first_name` and `birth_date`, or say which control holds each field in `fields`.";
            return Err(Error::new(ErrorKind::NoUsableColumns, message));
        }
        Ok(plan)
    }

    /// Fails if `plan` lacks a name or the birth date although the controls at the indexes `filled` hold unread text.
    pub fn check_coverage(&self, plan: &[FormField], filled: &[usize]) -> Result<()> {
        let fields = plan.iter().map(|read| read.field).chain(self.mapped_fields.iter().copied());
        let unread = filled.iter().filter(|&&index| plan.iter().all(|read| read.control != index));
        let names: Vec<&str> =
            unread.filter_map(|&index| self.controls.get(index)).map(FormControl::get_name).collect();
        check_required_fields(&fields.collect::<Vec<_>>(), &names, "control of the form", "fields")
    }

    fn can_read(&self, control: &FormControl, field: Field) -> bool {
        !self.mapped_fields.contains(&field) && control.is_patients(field)
    }

    /// Reads a field that no control's name identifies from the only control whose label names it.
    fn add_labelled_controls(&self, plan: &mut Vec<FormField>) {
        let unidentified =
            self.controls.iter().enumerate().filter(|(_, it)| it.field.is_none() && it.infer_field().is_none());
        let labelled: Vec<FormField> = unidentified
            .filter_map(|(index, control)| {
                let field = recognize(&control.label).filter(|&field| self.can_read(control, field))?;
                plan.iter().all(|read| read.field != field).then_some(FormField { control: index, field })
            })
            .collect();
        plan.extend(labelled.iter().filter(|read| labelled.iter().filter(|it| it.field == read.field).count() == 1));
    }

    fn check_unambiguous(&self, plan: &[FormField]) -> Result<()> {
        for field in Field::ALL.into_iter().filter(|field| !self.mapped_fields.contains(field)) {
            let candidates: Vec<&FormControl> =
                plan.iter().filter(|read| read.field == field).map(|read| &self.controls[read.control]).collect();
            let has_distinct_name = |(index, control): (usize, &&FormControl)| {
                let differs = |other: &&FormControl| {
                    let [(path, suffix), (other_path, other_suffix)] =
                        [control, other].map(|it| split_path(it.get_name()));
                    path == other_path && (suffix != other_suffix || suffix.ends_with("[]"))
                };
                control.infer_field_from_name() == Some(field) && candidates[..index].iter().all(differs)
            };
            if let [first, second, ..] = candidates[..]
                && !(field.is_repeatable() && candidates.iter().enumerate().all(has_distinct_name))
            {
                let (name, first, second) = (field.name(), first.get_name(), second.get_name());
                let message =
                    format!("Which control is the patient's `{name}`: `{first}` or `{second}`? Say so in `fields`.");
                return Err(Error::new(ErrorKind::AmbiguousColumn, message).in_field(name));
            }
        }
        Ok(())
    }
}

impl FormControl {
    fn get_name(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }

    fn infer_field(&self) -> Option<Field> {
        self.autocomplete.split(' ').find_map(parse_autocomplete_token).or_else(|| self.infer_field_from_name())
    }

    /// Whether this control, read as `field`, describes the patient.
    fn is_patients(&self, field: Field) -> bool {
        // A form's `source` is more often "how did you hear of us?" than a system.
        if matches!(field, Field::Id | Field::Source | Field::UpdatedAt) {
            return false;
        }
        let exempt_word = if field == Field::MothersMaidenName { "MOTHER" } else { "" };
        let mut texts = [&self.name, &self.id, &self.autocomplete, &self.label].into_iter().chain(&self.captions);
        !texts.any(|text| refers_to_other_person(text, exempt_word))
    }

    fn infer_field_from_name(&self) -> Option<Field> {
        parse_control_name(&self.name).or_else(|| parse_control_name(&self.id))
    }
}

/// Fails if records with these `keys` lack a name or the birth date although some of their keys are unread.
pub fn check_key_coverage(keys: &[&str], options: &ReadOptions) -> Result<()> {
    let columns = ColumnPlan::new(keys, options)?.columns;
    let fields =
        columns.iter().filter_map(|column| if let Role::Field(field) = column.role { Some(field) } else { None });
    let fields: Vec<Field> = fields.chain(options.columns.iter().map(|mapping| mapping.0)).collect();
    let is_unread = |key: &&str| recognize(key).is_none() && columns.iter().all(|column| column.name != *key);
    check_required_fields(
        &fields,
        &keys.iter().copied().filter(is_unread).collect::<Vec<_>>(),
        "key of the records",
        "columns",
    )
}

/// A patient cannot be ruled out without both names and the birth date. `option` is the setting that maps a `source`.
fn check_required_fields(fields: &[Field], unread: &[&str], source: &str, option: &str) -> Result<()> {
    let required =
        [(Field::Given, Field::FullName), (Field::Family, Field::FullName), (Field::BirthDate, Field::BirthYear)];
    let missing = required.iter().filter(|(field, substitute)| !fields.contains(field) && !fields.contains(substitute));
    let missing: Vec<&str> = missing.map(|(field, _)| field.name()).collect();
    if missing.is_empty() || unread.is_empty() {
        return Ok(());
    }
    let message = format!(
        "No {source} was read as `{}`, so a duplicate cannot be ruled out. Not read: `{}`. Map each field in \
         `{option}`, or set it to null there if it is not collected.",
        missing.join("` or `"),
        unread[..unread.len().min(MAX_LISTED_NAMES)].join("`, `"),
    );
    Err(Error::new(ErrorKind::MissingColumn, message).in_field(missing[0]))
}

/// The field of a token of HTML's `autocomplete`.
fn parse_autocomplete_token(token: &str) -> Option<Field> {
    match token {
        "name" => Some(Field::FullName),
        "tel-national" => Some(Field::Phone),
        "street-address" => Some(Field::Street),
        "given-name" | "additional-name" | "family-name" | "honorific-suffix" | "bday" | "bday-year" | "bday-month"
        | "bday-day" | "sex" | "address-line1" | "address-line2" | "address-level1" | "address-level2"
        | "postal-code" | "tel" | "email" => recognize(token),
        _ => None,
    }
}

/// Reads `patient[name][first]` and `ctl00$Main$txtFirstName` by their longest known suffix.
fn parse_control_name(name: &str) -> Option<Field> {
    let starts = name.match_indices(PATH_SEPARATORS).map(|(index, _)| index + 1);
    [0].into_iter().chain(starts).find_map(|start| {
        let suffix = &name[start..];
        recognize(suffix).or_else(|| CONTROL_PREFIXES.iter().find_map(|prefix| recognize(suffix.strip_prefix(prefix)?)))
    })
}

/// A name as the object that it belongs to and its last part: `contacts[0]` and `[phone]`.
fn split_path(name: &str) -> (&str, &str) {
    name.split_at(name.trim_end_matches("[]").rfind(PATH_SEPARATORS).unwrap_or(0))
}

fn refers_to_other_person(text: &str, exempt_word: &str) -> bool {
    let mut spaced = String::new();
    for letter in text.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() || is_combining_mark(letter) { letter } else { ' ' });
    }
    let words: Vec<String> = spaced.split_whitespace().map(compact_name).collect();
    let mut concatenated = words.concat();
    for phrase in EXEMPT_PHRASES.split(' ') {
        concatenated = concatenated.replace(phrase, "");
    }
    let is_other = |word: &str| OTHER_PERSON_WORDS.split(' ').any(|other| other == word && other != exempt_word);
    OTHER_PERSON_TERMS.split(' ').any(|other| concatenated.contains(other))
        || words.iter().any(|word| is_other(word.trim_end_matches('S')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_control(name: &str, autocomplete: &str, caption: &str) -> FormControl {
        let captions = vec![caption.into()];
        FormControl { name: name.into(), autocomplete: autocomplete.into(), captions, ..FormControl::default() }
    }

    fn plan_fields(controls: Vec<FormControl>) -> std::result::Result<Vec<&'static str>, ErrorKind> {
        let plan = Form { controls, mapped_fields: vec![] }.plan().map_err(|error| error.kind)?;
        Ok(plan.iter().map(|read| read.field.name()).collect())
    }

    #[test]
    fn another_persons_control_is_not_read() {
        for (name, caption) in [
            ("emergencyPhone", ""),
            ("nok_tel", ""),
            ("ecPhone", ""),
            ("parent1[phone]", ""),
            ("phone", "Mother's phone"),
            ("phone", "In case of emergency"),
            ("phone", "Contacto de emergencia"),
            ("phone", "Next-of-kin"),
            ("phone", "Preferred pharmacy"),
        ] {
            assert_eq!(
                plan_fields(vec![create_control(name, "tel", caption)]),
                Err(ErrorKind::NoUsableColumns),
                "{name} {caption}"
            );
        }
    }

    #[test]
    fn the_patients_own_captions_do_not_exclude_a_control() {
        for caption in ["Contact details", "Emergency department registration", "Booking", "Office visit"] {
            assert_eq!(plan_fields(vec![create_control("phone", "", caption)]), Ok(vec!["phone"]), "{caption}");
        }
        let maiden = create_control("mothers_maiden_name", "", "Mother's maiden name");
        assert_eq!(plan_fields(vec![maiden]), Ok(vec!["mothers_maiden_name"]));
    }

    #[test]
    fn a_label_identifies_a_field_that_no_name_does() {
        let labelled =
            |name: &str, label: &str| FormControl { name: name.into(), label: label.into(), ..Default::default() };
        let controls = vec![labelled("f1", "First name *"), labelled("surname", ""), labelled("f3", "Last name")];
        assert_eq!(plan_fields(controls), Ok(vec!["family", "given"]));
        let controls =
            vec![labelled("dob", ""), labelled("f1", "Phone"), labelled("f2", "Phone"), labelled("kin_1", "Email")];
        assert_eq!(plan_fields(controls), Ok(vec!["birth_date"]));
    }

    #[test]
    fn unread_keys_are_an_error_only_if_a_required_field_is_missing() {
        let check = |keys: &[&str]| check_key_coverage(keys, &ReadOptions::default());
        assert!(check(&["id", "name", "dob", "ward"]).is_ok() && check(&["id", "name", "phone"]).is_ok());
        let error = check(&["id", "name", "bornOn", "mrn"]).unwrap_err();
        assert!(error.field.as_deref() == Some("birth_date") && error.message.contains("Not read: `bornOn`."));
    }

    #[test]
    fn a_second_phone_is_read_only_when_its_name_makes_it_the_patients() {
        let two =
            |first, second| plan_fields(vec![create_control(first, "tel", ""), create_control(second, "tel", "")]);
        assert_eq!(two("home_phone", "cell"), Ok(vec!["phone", "phone"]));
        assert_eq!(two("phone[]", "phone[]"), Ok(vec!["phone", "phone"]));
        assert_eq!(two("phone", "phone"), Err(ErrorKind::AmbiguousColumn));
        assert_eq!(two("phone", "q7"), Err(ErrorKind::AmbiguousColumn));
        assert_eq!(two("phone", "contacts[0][phone]"), Err(ErrorKind::AmbiguousColumn));
    }
}
