"""The parts of the Scrapy adapter. The name keeps clear of a project's own packages."""
