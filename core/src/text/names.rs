//! The embedded tables of common names: US Census 2020 frequencies, and nicknames.
//!
//! Names are looked up in normalized form, as one word. `core/data/README.md` describes the files.

use std::sync::LazyLock;

use crate::text::lexicon::Lexicon;
use crate::text::phonetic::encode_sounds;
use crate::util::hash::{self, Map, Set};

/// The people that the Census name tables were drawn from, in thousands.
const POPULATION_THOUSANDS: f32 = 300_000.0;

/// An id that no listed name has.
pub(crate) const UNLISTED: u16 = u16::MAX;

static GIVEN: LazyLock<GivenNames> = LazyLock::new(GivenNames::load);
static FAMILY: LazyLock<Names> = LazyLock::new(|| Names::load(include_str!("../../data/family_names.txt"), 4_000));

struct Names {
    ids: Map<&'static str, u16>,
    names: Vec<&'static str>,
    shares: Vec<f32>,
}

impl Names {
    fn load(table: &'static str, expected: usize) -> Self {
        let ids = Map::with_capacity_and_hasher(expected, Default::default());
        let mut names = Self { ids, names: Vec::new(), shares: Vec::new() };
        for line in table.lines() {
            let mut words = line.split_ascii_whitespace();
            let thousands = words.next().and_then(|count| serde_json::from_str::<f64>(count).ok()).unwrap_or_default();
            for name in words {
                names.add(name, thousands as f32 / POPULATION_THOUSANDS);
            }
        }
        names
    }

    fn add(&mut self, name: &'static str, share: f32) -> u16 {
        *self.ids.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.shares.push(share);
            (self.names.len() - 1) as u16
        })
    }

    /// Reads lines of names, and pairs the first of each line with the rest.
    fn pairs(&mut self, table: &'static str) -> Vec<[u16; 2]> {
        let mut pairs = Vec::new();
        for line in table.lines() {
            let mut ids = line.split_ascii_whitespace().map(|name| self.add(name, 0.0));
            let Some(first) = ids.next() else { continue };
            pairs.extend(ids.map(|other| [first, other]));
        }
        pairs
    }

    fn share(&self, id: u16) -> f64 {
        self.shares.get(usize::from(id)).map_or(0.0, |&share| share.into())
    }
}

struct GivenNames {
    names: Names,
    male_tenths: Vec<u8>,
    nicknames: Vec<Vec<u16>>,
    /// For each name, a Bloom filter of its nicknames' ids. The last is empty, and serves any further id.
    nickname_filters: Vec<u64>,
    separate: Set<[u16; 2]>,
}

impl GivenNames {
    fn load() -> Self {
        let mut names = Names::load(include_str!("../../data/given_names.txt"), 11_000);
        let sexes = include_str!("../../data/given_sexes.txt").bytes();
        let male_tenths = sexes.filter(u8::is_ascii_digit).map(|digit| digit - b'0').collect();
        let mut related = names.pairs(include_str!("../../data/nicknames.txt"));
        related.extend(names.pairs(include_str!("../../data/more_nicknames.txt")));
        let separate = names.pairs(include_str!("../../data/separate_names.txt")).into_iter().collect();
        let (nicknames, nickname_filters) = (vec![Vec::new(); names.names.len()], vec![0; names.names.len() + 1]);
        let mut given = Self { names, male_tenths, nicknames, nickname_filters, separate };
        related.into_iter().for_each(|pair| given.relate(pair));
        given.respelled_nicknames().into_iter().for_each(|pair| given.relate(pair));
        given
    }

    fn relate(&mut self, [a, b]: [u16; 2]) {
        if a != b && !self.nicknames[usize::from(a)].contains(&b) {
            for (name, nickname) in [(a, b), (b, a)] {
                self.nicknames[usize::from(name)].push(nickname);
                self.nickname_filters[usize::from(name)] |= 1 << (nickname % 64);
            }
        }
    }

    fn are_separate(&self, a: u16, b: u16) -> bool {
        self.separate.contains(&[a, b]) || self.separate.contains(&[b, a])
    }

    /// Sandi is to Sandra what Sandy is: a name takes the nicknames of each commoner spelling of its sound and sex.
    fn respelled_nicknames(&self) -> Vec<[u16; 2]> {
        let key = |(id, &tenths): (u16, &u8)| {
            (hash::hash_bytes(&encode_sounds(self.names.names[usize::from(id)])) << 1 | u64::from(tenths >= 5)) << 16
                | u64::from(id)
        };
        let mut by_sound: Vec<u64> = (0..).zip(&self.male_tenths).map(key).collect();
        by_sound.sort_unstable();
        let mut pairs = Vec::new();
        for spellings in by_sound.chunk_by(|a, b| a >> 16 == b >> 16).filter(|spellings| spellings.len() > 1) {
            // Names are numbered commonest first.
            for (index, name) in spellings.iter().map(|&key| key as u16).enumerate() {
                for &nickname in self.nicknames[usize::from(name)].iter().filter(|&&it| !self.are_separate(name, it)) {
                    pairs.extend(spellings[index + 1..].iter().map(|&key| [key as u16, nickname]));
                }
            }
        }
        pairs
    }
}

/// The number of a listed given name.
pub fn given_id(name: &str) -> Option<u16> {
    GIVEN.names.ids.get(name).copied()
}

/// The given name with this number, or `""`.
pub fn given_name(id: u16) -> &'static str {
    GIVEN.names.names.get(usize::from(id)).copied().unwrap_or_default()
}

/// The share of the population with this given name; 0 for a name that is only in the nickname list.
pub fn given_share(id: u16) -> f64 {
    GIVEN.names.share(id)
}

/// The share of this name's bearers who are male, to the nearest tenth or so.
pub fn male_share(id: u16) -> Option<f64> {
    GIVEN.male_tenths.get(usize::from(id)).map(|&tenths| match tenths {
        // Nearly every name in the outer tenths is at the very end of it.
        0 => 0.005,
        9 => 0.995,
        _ => (f64::from(tenths) + 0.5) / 10.0,
    })
}

/// Whether one name is a nickname of the other.
///
/// ```
/// use samepatient::text::names::{are_nicknames, given_id};
///
/// let id = |name| given_id(name).expect("a common name");
/// assert!(are_nicknames(id("PEGGY"), id("MARGARET")) && are_nicknames(id("ROBERT"), id("BOB")));
/// assert!(!are_nicknames(id("JAYDEN"), id("KAYDEN")));
/// ```
#[inline(always)]
pub fn are_nicknames(a: u16, b: u16) -> bool {
    let filters = &GIVEN.nickname_filters;
    let get_bit = |name: u16, nickname: u16| filters[usize::from(name).min(filters.len() - 1)] >> (nickname % 64) & 1;
    get_bit(a, b) & get_bit(b, a) == 1 && get_nicknames(a).any(|other| other == b)
}

/// Whether two names that the nickname table relates are also given to siblings, as Emma and Emily are.
pub(crate) fn are_separate_names(a: u16, b: u16) -> bool {
    GIVEN.are_separate(a, b)
}

/// This name's nicknames, and the names that it is a nickname of.
pub fn get_nicknames(id: u16) -> impl Iterator<Item = u16> {
    GIVEN.nicknames.get(usize::from(id)).into_iter().flatten().copied()
}

/// The number of a listed family name.
pub fn family_id(name: &str) -> Option<u16> {
    FAMILY.ids.get(name).copied()
}

/// The share of the population with this family name.
pub fn family_share(id: u16) -> f64 {
    FAMILY.share(id)
}

/// Every listed given name.
pub(crate) fn get_given_names() -> impl Iterator<Item = &'static str> {
    GIVEN.names.names.iter().copied()
}

/// How much commoner a word is as a family name than as a given name. One that neither list has gives 1.
pub(crate) fn get_family_odds(word: &str) -> f64 {
    // Both lists end near this share, so a name that one of them lacks is no commoner there.
    const MIN_SHARE: f64 = 1e-6;
    let family = family_id(word).map_or(0.0, family_share);
    (family + MIN_SHARE) / (given_id(word).map_or(0.0, given_share) + MIN_SHARE)
}

/// Whether a word is clearly commoner as a family name than as a given name.
pub(crate) fn is_likelier_family_name(word: &str) -> bool {
    get_family_odds(word) > 10.0
}

/// Whether a word only joins or introduces a name, and so says little by itself.
pub(crate) fn is_particle(word: &str) -> bool {
    static PARTICLES: Lexicon = Lexicon::new(
        "AL BIN BINT BINTE BINTI DA DAS DE DEL DELLA DEN DER DES DI DOS DU EL IBN LA LAS LOS MC SAN ST TEN TER VAN \
         VANDEN VANDER VON ZU",
    );
    PARTICLES.has(word)
}
