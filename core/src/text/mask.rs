//! Masking a value.

/// Hides all but the ending of a value: three characters at most, and never over half of it.
///
/// ```
/// assert_eq!(samepatient::mask("214583307"), "***307");
/// assert_eq!(samepatient::mask("LEE"), "***E");
/// assert_eq!(samepatient::mask("F"), "***");
/// ```
pub fn mask(value: &str) -> String {
    let length = value.chars().count();
    if length == 0 {
        return String::new();
    }
    "***".chars().chain(value.chars().skip(length - (length / 2).min(3))).collect()
}
