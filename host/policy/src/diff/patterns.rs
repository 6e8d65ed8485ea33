//! Compares two versions of a list of patterns, such as `hide`.
//!
//! Whatever the old list holds, one of its patterns holds, with no later `!` in the way. So the new list holds no less
//! if each old pattern is covered by a new one whose later `!` patterns bring back nothing new.

use std::collections::HashMap;
use std::path::Path;

use super::glob::{covers, literal, shared_path, size, tokens};
use super::pair::Pair;
use super::report::Report;
use crate::command::{EntryKind, Level, Protection, Reach, protection};
use crate::denial::quote;
use crate::label::Label;
use crate::model::ToolConfig;
use crate::workspace::list::List;
use crate::workspace::pattern::{Segment, Token, fold};
use crate::workspace::rules::{HIDE, PROTECT};
use crate::workspace::{Access, HostPaths, Pattern, Rules, Settings};

/// A pattern, or what is left of one to match.
#[derive(Clone, Copy)]
struct Part<'a> {
    of: &'a Pattern,
    segments: &'a [Segment],
    dir_only: bool,
}

impl<'a> Part<'a> {
    fn whole(of: &'a Pattern) -> Self {
        Self { of, segments: &of.segments, dir_only: of.dir_only }
    }

    fn covers(self, inner: Self) -> bool {
        (inner.dir_only || !self.dir_only) && covers(self.segments, inner.segments)
    }

    fn can_be_git(self) -> bool {
        self.segments.last().is_some_and(|last| covers(std::slice::from_ref(last), &[literal(".git")]))
    }

    /// The directories above what this matches. To hold one of them is to hold it.
    fn parents(self) -> impl Iterator<Item = Self> {
        let ends = (1..self.segments.len()).filter(move |end| self.segments[end - 1] != Segment::Dirs);
        ends.map(move |end| Self { segments: &self.segments[..end], dir_only: true, ..self })
    }
}

/// Which list is compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Hide,
    Protect,
    Ask,
    Label(Label),
}

impl Kind {
    /// The list's key, and the word for what it matches.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Hide => ("workspace.hide", "hidden"),
            Self::Protect => ("workspace.protect", "protected"),
            Self::Ask => ("workspace.ask", "held for approval"),
            Self::Label(Label::Sensitive) => ("flow.sensitive", "labelled sensitive"),
            Self::Label(Label::Untrusted) => ("flow.untrusted", "labelled untrusted"),
        }
    }

    fn builtin(self) -> &'static [Pattern] {
        match self {
            Self::Hide => &HIDE,
            Self::Protect => &PROTECT,
            Self::Ask | Self::Label(_) => &[],
        }
    }

    /// The access to which the list matters.
    fn access(self) -> Access {
        if matches!(self, Self::Protect | Self::Ask) { Access::Write } else { Access::Read }
    }

    /// Whether the list `own`, after the built-in one, holds `path`.
    fn holds(self, own: &[Pattern], path: &Path, is_dir: bool, unlocks_git: bool) -> bool {
        if self != Self::Protect {
            return List::new(self.builtin(), own.to_vec()).holds(&fold(&path.to_string_lossy()), is_dir);
        }
        let rules = Rules::new(&Settings { protect: own.to_vec(), ..Settings::default() }, &HostPaths::default());
        let protection = protection(&rules, path, if is_dir { EntryKind::Dir } else { EntryKind::File });
        protection > if unlocks_git { Protection::Unlockable } else { Protection::None }
    }
}

struct Lists<'a> {
    pair: Pair<'a>,
    kind: Kind,
    /// The old and the new list as the policies have them.
    own: (&'a [Pattern], &'a [Pattern]),
    old: Vec<Part<'a>>,
    new: Vec<Part<'a>>,
    /// Where the last pattern with each text stands in `new`.
    positions: HashMap<&'a str, usize>,
    /// Whether a command of the new policy may write inside `.git`, whose protection then covers nothing in it.
    unlocks_git: bool,
    /// The size of all the patterns.
    size: usize,
}

/// Why an old pattern is not proved to hold still.
enum Gap<'a> {
    Uncovered,
    BroughtBack(Part<'a>, String),
}

pub(super) fn compare(pair: Pair<'_>, kind: Kind, old: &[Pattern], new: &[Pattern], report: &mut Report) {
    let ((key, state), access, own) = (kind.words(), kind.access(), (old, new));
    let everything = Pattern::everything();
    // Where the old list holds the new root itself, the new list has to hold all that is in it.
    let old: Vec<_> = match kind.holds(old, pair.shift, true, false) {
        true if matches!(kind, Kind::Hide | Kind::Protect) => {
            let summary = format!("the root, {:?}, is {} {state}", pair.new.root(), report.pick("no longer", "now"));
            return report.add(key, summary, format!("{} \"example\"", access.as_str()));
        }
        true => vec![Part::whole(&everything)],
        false => kind.builtin().iter().chain(old).flat_map(|pattern| beneath(pattern, pair.shift)).collect(),
    };
    let new: Vec<_> = kind.builtin().iter().chain(new).map(Part::whole).collect();
    let positions = new.iter().enumerate().map(|(index, part)| (part.of.as_str(), index)).collect();
    let size = old.iter().chain(&new).map(|part| size(part.segments)).sum();
    let unlocks_git = kind == Kind::Protect && pair.new.tools.iter().any(|tool| unlocks_git(tool));
    let lists = Lists { pair, kind, own, old, new, positions, unlocks_git, size };
    for (index, held) in lists.old.iter().enumerate().filter(|(_, part)| !part.of.negated) {
        for gap in lists.gaps(index, report) {
            let (what, path) = match gap {
                Gap::Uncovered => (format!("what {} matches", quote(held.of.as_str())), lists.example(*held, report)),
                Gap::BroughtBack(by, path) => (format!("what {} brings back", quote(by.of.as_str())), path),
            };
            let example = format!("{} {}", access.as_str(), quote(&path));
            if lists.is_freed(&path, report) {
                report.add(key, format!("{what} is {} {state}", report.pick("no longer", "now")), example);
            } else {
                report.unproven(key, format!("it cannot be proved that {what} is still {state}"), example);
            }
        }
    }
}

impl<'a> Lists<'a> {
    /// What stands in the way of a proof that all that the old pattern at `index` holds is still held.
    fn gaps(&self, index: usize, report: &mut Report) -> Vec<Gap<'a>> {
        let (held, later) = (self.old[index], &self.old[index + 1..]);
        let excused = |part: Part<'_>| later.iter().any(|later| later.of.negated && later.covers(part));
        let mut gaps = vec![Gap::Uncovered];
        if !report.spend(self.old.len() + self.new.len()) || excused(held) {
            return Vec::new();
        }
        let parents = held.parents().filter(|parent| !(self.unlocks_git && parent.can_be_git()));
        for (part, is_parent) in [(held, false)].into_iter().chain(parents.map(|parent| (parent, true))) {
            let Some(cover) = self.cover(part, report) else { continue };
            let negations = self.new[cover..].iter().filter(|negation| negation.of.negated);
            // An old `!` that matches a parent says nothing of the entries inside it.
            let unexcused = negations.filter(|negation| is_parent || !excused(**negation));
            let found: Vec<_> = unexcused.filter_map(|negation| self.brought_back(*negation, part, report)).collect();
            if found.is_empty() {
                return found;
            }
            if !is_parent {
                gaps = found;
            }
        }
        gaps
    }

    /// The place of a new pattern that holds all of `part`.
    fn cover(&self, part: Part<'_>, report: &mut Report) -> Option<usize> {
        let covers = |index: &usize| !self.new[*index].of.negated && self.new[*index].covers(part);
        let same = self.positions.get(part.of.as_str()).copied().filter(covers);
        let affordable = |report: &mut Report| report.spend(self.size.saturating_mul(size(part.segments)) / 16);
        same.or_else(|| (0..if affordable(report) { self.new.len() } else { 0 }).rev().find(covers))
    }

    fn brought_back(&self, negation: Part<'a>, part: Part<'_>, report: &mut Report) -> Option<Gap<'a>> {
        let work = size(negation.segments).saturating_mul(size(part.segments)).saturating_mul(20);
        if !report.spend(work.saturating_add(self.old.len() + self.new.len())) {
            return None;
        }
        let path = shared_path(negation.segments, part.segments)?;
        let after = &self.new[self.positions[negation.of.as_str()]..];
        if after.iter().any(|later| !later.of.negated && (later.covers(negation) || later.covers(part))) {
            return None;
        }
        Some(Gap::BroughtBack(negation, if negation.dir_only || part.dir_only { path + "/" } else { path }))
    }

    /// A path that `held` matches: if one is found, one that some tool is granted and that the new list leaves free.
    fn example(&self, held: Part<'_>, report: &mut Report) -> String {
        let everywhere = ["example", ""].map(Path::new);
        let starts =
            self.pair.new.places(self.kind.access()).take(8).map(|place| place.path.as_path()).chain(everywhere);
        let mut examples = Vec::new();
        for start in starts {
            for last in [vec![Token::Star], "example".chars().map(Token::Char).collect()] {
                let names = start.iter().map(|name| literal(&fold(&name.to_string_lossy())));
                let inside: Vec<_> = names.chain([Segment::Dirs, Segment::Name(last)]).collect();
                let affordable = report.spend(size(held.segments).saturating_mul(size(&inside) * 20));
                let path = affordable.then(|| shared_path(held.segments, &inside)).flatten();
                examples.extend(path.map(|path| if held.dir_only { path + "/" } else { path }));
            }
        }
        let freed = examples.iter().find(|path| self.is_freed(path, report));
        freed.or(examples.last()).cloned().unwrap_or_else(|| held.of.to_string())
    }

    /// Whether the real rules hold `path` under the old policy and not under the new.
    fn is_freed(&self, path: &str, report: &mut Report) -> bool {
        let held = |own, full: &Path| self.kind.holds(own, full, path.ends_with('/'), self.unlocks_git);
        report.spend(self.size.saturating_mul(path.len()))
            && held(self.own.0, &self.pair.shift.join(path))
            && !held(self.own.1, Path::new(path))
    }
}

pub(super) fn unlocks_git(tool: &ToolConfig) -> bool {
    let mut grants = tool.command_rules().flat_map(|rule| Reach::new(&tool.paths, rule).rule_grants());
    grants.any(|(_, level)| level == Level::Unlock)
}

/// What `pattern` matches beneath the directory `shift`, as patterns from there.
fn beneath<'a>(pattern: &'a Pattern, shift: &Path) -> Vec<Part<'a>> {
    let segments = &pattern.segments[..];
    let mut starts = vec![0];
    for name in shift {
        let name = [literal(&fold(&name.to_string_lossy()))];
        let mut next = Vec::new();
        for start in starts {
            let dirs = segments[start..].iter().take_while(|segment| **segment == Segment::Dirs).count();
            let fits = covers(&[Segment::Name(tokens(&segments[start + dirs]).to_vec())], &name);
            next.extend((dirs > 0).then_some(start));
            next.extend(Some(start + dirs + 1).filter(|after| fits && *after < segments.len()));
        }
        next.sort_unstable();
        next.dedup();
        starts = next;
    }
    starts.into_iter().map(|start| Part { segments: &segments[start..], ..Part::whole(pattern) }).collect()
}
