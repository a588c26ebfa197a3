//! Why a model's provider refused the agent's request, and when to try again.
//!
//! Only text from an agent's own error events comes here, never what the model or a tool printed.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::Regex;

use crate::model::text::{clip, one_line};

const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(15);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(15);
/// A day's worth of the longest pause, after which even a daily quota would have lifted.
const MOST_TRIES: usize = 106;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The key or the login is no good, and waiting will not help.
    BadKey,
    /// A rate or usage limit, which lifts by itself.
    Limit,
    /// The turn spent what it was allowed to.
    Spent,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub cause: Cause,
    pub message: String,
    /// When the limit lifts, where the agent gave that as data.
    pub lifts: Option<Timestamp>,
}

impl Refusal {
    pub fn new(status: Option<u64>, message: &str) -> Self {
        let lower = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let cause = match status {
            Some(401) => Cause::BadKey,
            // An empty account also answers 429, and no wait refills it.
            _ if says(&["insufficient_quota", "credit balance", "quota exceeded. check your plan"]) => Cause::Other,
            _ if lower.contains("openai") && lower.contains("exceeded your current quota") => Cause::Other,
            Some(429) => Cause::Limit,
            _ if says(&["status 401", "status: 401", "authenticationerror", "authentication_failed"]) => Cause::BadKey,
            _ if says(&["invalid api key", "incorrect api key", "api key not valid", "api key is missing"]) => {
                Cause::BadKey
            }
            _ if says(&["not logged in", "sign in again", "providerautherror"]) => Cause::BadKey,
            _ if says(&["status 429", "status: 429", "rate limit", "ratelimiterror", "resource_exhausted"]) => {
                Cause::Limit
            }
            _ if says(&["usage limit", "hit your limit", "daily quota", "exhausted your capacity"]) => Cause::Limit,
            _ if says(&["too many requests", "exceeded your current quota"]) => Cause::Limit,
            _ => Cause::Other,
        };
        Self { cause, message: clip(&one_line(message), 400), lifts: None }
    }
}

/// When to try again after a limit, which has turned the agent away `tries` times in a row before this.
/// `None` where it names no end and has outlasted a day.
pub fn next_try(refusal: &Refusal, tries: usize, now: &ZonedDateTime) -> Option<Timestamp> {
    let pause = (FIRST_PAUSE * (1 << tries.min(10))).min(LONGEST_PAUSE);
    let named = refusal.lifts.or_else(|| lifts_at(&refusal.message, now));
    // A clock that is a little ahead of the provider's must not cause a burst of tries.
    let margin = SignedDuration::from_secs(1 << tries.min(6));
    match named.and_then(|lifts| lifts.checked_add(margin).ok()).filter(|&lifts| lifts > now.timestamp()) {
        Some(lifts) => Some(lifts),
        None => (tries < MOST_TRIES).then(|| now.timestamp() + pause),
    }
}

/// Seconds or milliseconds since 1970; providers use both.
pub fn from_epoch(number: i64) -> Option<Timestamp> {
    if number > 100_000_000_000 { Timestamp::from_millisecond(number) } else { Timestamp::from_second(number) }.ok()
}

fn lifts_at(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let find = |pattern: &str| Regex::new(pattern).expect("the pattern is valid").captures(message);
    if let Some(found) = find(r"\|(\d{10,13})\b") {
        return from_epoch(found[1].parse().ok()?);
    }
    if let Some(found) = find(r"(?:again in|retry in|resets? (?:in|after)) ((?:[\d.]+ ?[a-z]+,? ?)+)") {
        let wait = humantime::parse_duration(&found[1].replace(',', "")).ok()?;
        return now.timestamp().checked_add(wait).ok();
    }
    if let Some(found) = find(r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC") {
        return format!("{}T{}Z", &found[1], &found[2]).parse().ok();
    }
    // `try again at Jan 5th, 2027 3:16 AM`, `resets Jan 5, 3pm (Europe/Paris)`, and both without the day.
    let found = find(concat!(
        r"(?:again at|resets?(?: at)?) (?:(?<month>[A-Z][a-z]{2}) (?<day>\d+)[a-z]{0,2},? (?:(?<year>\d{4}),? )?(?:at )?)?",
        r"(?<hour>\d\d?)(?::(?<minute>\d\d))? ?(?<half>[APap])[Mm](?: \((?<zone>[^)]+)\))?",
    ))?;
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let zone = part("zone").and_then(|zone| TimeZone::get(zone).ok());
    let now = zone.map_or_else(|| now.clone(), |zone| now.with_time_zone(zone));
    let hour = found["hour"].parse::<i8>().ok()? % 12 + if found["half"].eq_ignore_ascii_case("p") { 12 } else { 0 };
    let time = Time::new(hour, part("minute").unwrap_or("0").parse().ok()?, 0, 0).ok()?;
    let date = match part("month") {
        Some(month) => {
            let year = part("year").map_or_else(|| now.year().to_string(), str::to_owned);
            Date::strptime("%Y %b %d", format!("{year} {month} {}", &found["day"])).ok()?
        }
        // A time that has only just passed was rounded down, and does not mean tomorrow.
        None if now.time().duration_since(time) > SignedDuration::from_hours(1) => now.date().tomorrow().ok()?,
        None => now.date(),
    };
    Some(date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_to_wait(message: &str, tries: usize) -> Option<i64> {
        let now: ZonedDateTime = "2027-01-01T02:00:00+01:00[+01:00]".parse().unwrap();
        next_try(&Refusal::new(Some(429), message), tries, &now)
            .map(|then| then.duration_since(now.timestamp()).as_secs())
    }

    #[test]
    fn a_limit_is_waited_out_until_the_time_that_it_names() {
        for (message, seconds) in [
            ("You’ve hit your usage limit. Upgrade or try again at 3:16 AM.", 76 * 60),
            ("try again at Jan 2nd, 2027 12:30 PM.", 34 * 3600 + 1800),
            ("try again at 12:30 AM.", 22 * 3600 + 1800),
            ("You've hit your limit · resets 3am (UTC)", 2 * 3600),
            ("Claude AI usage limit reached|1798765260", 60),
            ("try again in 2 hours 5 minutes.", 7500),
            ("Your quota will reset after 1h2m3s.", 3723),
            ("Please retry in 20.5s.", 20),
            ("You will regain access on 2027-02-01 at 00:00 UTC.", 31 * 24 * 3600 - 3600),
        ] {
            assert_eq!(seconds_to_wait(message, 0), Some(seconds + 1), "{message}");
        }
    }

    #[test]
    fn a_limit_with_no_end_is_tried_ever_less_often_for_a_day() {
        let waits: Vec<_> = (0..).map_while(|tries| seconds_to_wait("Rate limit exceeded", tries)).collect();
        assert_eq!(waits[..8], [15, 30, 60, 120, 240, 480, 900, 900]);
        assert_eq!(waits.iter().sum::<i64>() / 3600, 25);
        assert_eq!(seconds_to_wait("try again at 1:59 AM.", 0), Some(15));
    }

    #[test]
    fn an_empty_account_is_no_limit_to_wait_for() {
        assert_eq!(Refusal::new(None, "Quota exceeded. Check your plan and billing details.").cause, Cause::Other);
        assert_eq!(Refusal::new(Some(400), "Credit balance is too low").cause, Cause::Other);
    }
}
