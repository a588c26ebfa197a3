# Tells git loop how each example of an RSpec session went.
require "fileutils"
require "json"

module GitLoopProbe
  # Its file is made at once and filled at the end, so an empty one means that the process died.
  class Report
    STATUSES = { passed: "passed", failed: "failed" }.freeze

    def initialize(directory)
      FileUtils.mkdir_p(directory)
      @path = File.join(directory, "#{Time.now.strftime('%s%N')}-#{Process.pid}.rspec")
      File.write(@path, "")
    end

    def dump_summary(summary)
      results = summary.examples.map { |example| [example, example.execution_result.status] }
      tests = results.map do |example, status|
        detail = example.execution_result.exception.to_s.dup.force_encoding("UTF-8").scrub
        { id: example.full_description.scrub, title: example.description.scrub,
          status: STATUSES.fetch(status, "skipped"), detail: detail }
      end
      # `exit` in an example still prints a passing summary, of the examples so far.
      unfinished = results.any? { |_, status| status.nil? } || tests.size < RSpec.world.example_count
      File.write(@path, JSON.generate(tests: tests, unfinished: unfinished))
    end
  end

  settings = JSON.parse(ENV.delete("GIT_LOOP_PROBE") || "null")
  if settings && "#{Dir.pwd}/".start_with?("#{File.realpath(settings['root'])}/")
    # Asking for the reporter any earlier would fix its output before the project's own settings are read.
    RSpec.configure do |config|
      config.before(:suite) do
        config.force(fail_fast: false) if settings["thorough"]
        config.reporter.register_listener(Report.new(settings["reports"]), :dump_summary)
      end
    end
  end
end
