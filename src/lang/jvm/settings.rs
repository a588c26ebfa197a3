//! The runner's part of a Maven or Gradle build.

use regex::Regex;

use crate::lang::syntax::Source;
use crate::lang::syntax::outline::Outline;

pub fn pom(Source { text, .. }: &Source) -> Outline {
    let mut outline = Outline::default();
    outline.slots.extend(text.rfind("</plugins>").map(|at| (String::new(), at)));
    for plugin in Regex::new("(?s)<plugin>.*?</plugin>").expect("a fixed pattern").find_iter(text) {
        if let Some(name) = ["surefire", "failsafe", "jacoco"].iter().find(|name| plugin.as_str().contains(*name)) {
            outline.add("", name, plugin.range(), None);
        }
    }
    outline
}

/// `test { … }` and `tasks.withType<Test> { … }`. There is no grammar for Groovy, so this counts braces.
pub fn gradle(Source { text, .. }: &Source) -> Outline {
    let tokens = Regex::new(r#"'.*?'|"(\\.|[^"\n])*"|//.*|/\*(?s:.*?)\*/|[{}]"#).expect("a fixed pattern");
    let (mut outline, mut open) = (Outline::appending(text), Vec::new());
    for token in tokens.find_iter(text) {
        if token.as_str() == "{" {
            open.push(token.start());
        } else if let Some(brace) = open.pop_if(|_| token.as_str() == "}").filter(|_| open.is_empty()) {
            let head = text[..brace].rfind(['\n', '}']).map_or(0, |at| at + 1);
            if text[head..brace].split(|it: char| !it.is_alphanumeric()).any(|word| word.eq_ignore_ascii_case("test")) {
                outline.add("", "test", head..token.end(), None);
            }
        }
    }
    outline
}
