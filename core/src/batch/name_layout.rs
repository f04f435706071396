//! Learning which of a source's two name positions holds the family name.

use crate::input::frame::Frame;
use crate::model::{ANY_SOURCE, NameLayout};
use crate::schema::field::Field;
use crate::schema::options::NameOrder;
use crate::table::get_unnamed_source;
use crate::text::fold::fold_words;
use crate::text::names;
use crate::util::hash::{self, Map};
use crate::util::parallel;

/// Rows sampled for each source. The kinds of evidence below were decisive from about 300.
const SAMPLE_ROWS: usize = 1500;

/// The most sources that get a layout of their own, largest first.
const MAX_LAYOUTS: usize = 63;

/// Votes decide when the majority is this large, and this many standard deviations from a tie.
const MIN_MAJORITY: f64 = 0.7;
const MIN_DEVIATIONS: f64 = 3.0;

/// One row's first and last name positions, with what can tell their roles.
struct Sample {
    names: [String; 2],
    household: u64,
    birth_date: u64,
    sex: u64,
}

/// Returns a layout for each source of `frames` where there is evidence for one, and for all other sources together.
///
/// A frame's `name_order` overrides the evidence.
pub(crate) fn learn_name_layouts(frames: &[&Frame<'_>]) -> Vec<NameLayout> {
    if let Some(name_order) = frames.iter().find_map(|frame| frame.name_order) {
        let has_full_name = frames.iter().any(|frame| frame.column(Field::FullName).is_some());
        return vec![NameLayout::from_order(name_order, has_full_name)];
    }
    let [full_names, parts] = [true, false].map(|is_full_name| sample_sources(frames, is_full_name));
    let pooled = [&full_names, &parts].map(|sources| {
        let samples: Vec<&Sample> = sources.iter().flat_map(|(_, samples)| samples).collect();
        is_family_first(&samples)
    });
    let mut sources: Vec<&str> = full_names.iter().chain(&parts).map(|&(source, _)| source).collect();
    sources.sort_unstable();
    sources.dedup();
    let learn_source = |source: &str| {
        let [is_family_first, swapped_columns] =
            [(&full_names, pooled[0]), (&parts, pooled[1])].map(|(all, pooled)| {
                let samples = all.iter().find(|entry| entry.0 == source).filter(|_| all.len() > 1);
                samples.and_then(|(_, samples)| is_family_first(&samples.iter().collect::<Vec<_>>())).or(pooled)
            });
        let name_order = if is_family_first == Some(true) { NameOrder::FamilyFirst } else { NameOrder::GivenFirst };
        let layout =
            NameLayout { source: source.to_owned(), name_order, swapped_columns: swapped_columns == Some(true) };
        is_family_first.or(swapped_columns).map(|_| layout)
    };
    let mut layouts: Vec<NameLayout> = sources.into_iter().filter_map(learn_source).take(MAX_LAYOUTS).collect();
    // An unseen source is likelier to write names as the model's default does than as another source's exception.
    let has_unlisted_sources = full_names.len().max(parts.len()) == MAX_LAYOUTS;
    layouts.extend(learn_source(ANY_SOURCE).filter(|_| has_unlisted_sources));
    layouts
}

/// Samples whole households from the full name column, or else from the given and family columns.
fn sample_sources<'a>(frames: &[&'a Frame<'a>], is_full_name: bool) -> Vec<(&'a str, Vec<Sample>)> {
    let mut rows_by_source: Map<&str, Vec<(u64, u32, u32)>> = Map::default();
    let name_fields: &[Field] = if is_full_name { &[Field::FullName] } else { &[Field::Given, Field::Family] };
    let get_cells = |frame: &'a Frame<'a>, field| {
        let column = frame.column(field);
        move |row: usize| column.map_or("", |column| column.cells.get(row))
    };
    for (frame_index, frame) in frames.iter().enumerate() {
        if name_fields.iter().any(|&field| frame.column(field).is_none()) {
            continue;
        }
        let household_field =
            [Field::Street, Field::Address, Field::Phone].into_iter().find(|&field| frame.column(field).is_some());
        let [source, name, birth_date] =
            [Field::Source, name_fields[0], Field::BirthDate].map(|it| get_cells(frame, it));
        let household = household_field.map(|field| get_cells(frame, field));
        let get_key = |row| match household.as_ref().map_or("", |household| household(row)) {
            "" => hash::combine(hash::hash_bytes(name(row).as_bytes()), hash::hash_bytes(birth_date(row).as_bytes())),
            text => hash::hash_bytes(text.as_bytes()),
        };
        let keys = parallel::map_ranges(frame.rows, 1 << 14, |rows| rows.map(get_key).collect::<Vec<_>>());
        for (row, key) in keys.into_iter().flatten().enumerate() {
            let source = Some(source(row).trim()).filter(|source| !source.is_empty());
            let rows = rows_by_source.entry(source.unwrap_or(get_unnamed_source(frames.len(), frame_index)));
            rows.or_default().push((key, frame_index as u32, row as u32));
        }
    }
    let mut sources: Vec<_> = rows_by_source.into_iter().collect();
    sources.sort_unstable_by_key(|(source, rows)| (std::cmp::Reverse(rows.len()), *source));
    sources.truncate(MAX_LAYOUTS);
    parallel::map(sources, |(source, mut rows)| {
        // Every row of the last key is left out, so that the sample does not depend on the order of the rows.
        if rows.len() > SAMPLE_ROWS {
            let limit = rows.select_nth_unstable(SAMPLE_ROWS).1.0;
            rows.retain(|row| row.0 < limit);
        }
        let read_sample = |&(household, frame_index, row): &(u64, u32, u32)| {
            let get_cell = |field| get_cells(frames[frame_index as usize], field)(row as usize);
            let [birth_date, sex] = [Field::BirthDate, Field::Sex].map(|field| get_cell(field).trim());
            let sex = sex.chars().next().map_or(0, |initial| initial.to_ascii_uppercase().into());
            let names = get_name_positions(name_fields.iter().map(|&field| get_cell(field)))?;
            Some(Sample { names, household, birth_date: hash::hash_bytes(birth_date.as_bytes()), sex })
        };
        (source, rows.iter().filter_map(read_sample).collect())
    })
}

/// The first and the last whole word of a name. A comma states the order, so such a name is no evidence.
fn get_name_positions<'a>(cells: impl Iterator<Item = &'a str>) -> Option<[String; 2]> {
    let mut words: Vec<String> = Vec::new();
    for cell in cells {
        let word_count = words.len();
        let is_abbreviation = |word: &str| word.ends_with('.') || word.len() == 1;
        words.extend(cell.split_whitespace().filter(|word| !is_abbreviation(word)).map(fold_words));
        if cell.contains([',', '^']) || words.len() == word_count {
            return None;
        }
    }
    words.retain(|word| !names::is_particle(word));
    let last = words.pop()?;
    Some([words.into_iter().next()?, last])
}

/// Whether the first position holds the family name, by the first kind of evidence that is decisive.
fn is_family_first(samples: &[&Sample]) -> Option<bool> {
    [count_household_votes, count_sex_votes, count_census_votes].into_iter().find_map(|count_votes| {
        let [first, last] = count_votes(samples).map(f64::from);
        let is_decisive = first.max(last) >= MIN_MAJORITY * (first + last)
            && (first - last).abs() >= MIN_DEVIATIONS * libm::sqrt(first + last).max(1.0);
        is_decisive.then_some(first > last)
    })
}

/// Co-residents with different birth dates share the family name, and seldom the given name.
fn count_household_votes(samples: &[&Sample]) -> [u32; 2] {
    let mut members = samples.to_vec();
    members.sort_unstable_by_key(|sample| (sample.household, sample.birth_date, &sample.names));
    members.dedup_by_key(|sample| (sample.household, sample.birth_date));
    let mut votes = [0; 2];
    for &[a, b] in members.array_windows().filter(|[a, b]| a.household == b.household) {
        let [first, last] = [0, 1].map(|position| a.names[position] == b.names[position]);
        votes[usize::from(last)] += u32::from(first != last);
    }
    votes
}

/// Both sexes bear a family name, and seldom a given name.
fn count_sex_votes(samples: &[&Sample]) -> [u32; 2] {
    let [first, last] = [0, 1].map(|position| {
        let mut bearers: Vec<_> = samples.iter().filter(|sample| sample.sex != 0).collect();
        bearers.sort_unstable_by_key(|sample| (&sample.names[position], sample.birth_date, sample.sex));
        bearers.dedup_by_key(|sample| (sample.names[position].as_str(), sample.birth_date));
        let pairs = bearers.array_windows().filter(|[a, b]| a.names[position] == b.names[position]);
        pairs.fold([0_u32; 2], |[total, mixed], [a, b]| [total + 1, mixed + u32::from(a.sex != b.sex)])
    });
    // Each position is scaled to the number of pairs that both have.
    [first, last].map(|[total, mixed]| mixed * first[0].min(last[0]) / total.max(1))
}

/// The Census lists say of many names which kind they are.
fn count_census_votes(samples: &[&Sample]) -> [u32; 2] {
    let mut votes = [0; 2];
    for sample in samples {
        let [first, last] = sample.names.each_ref().map(|name| names::get_family_odds(name));
        votes[0] += u32::from(first > 10.0 * last);
        votes[1] += u32::from(last > 10.0 * first);
    }
    votes
}
