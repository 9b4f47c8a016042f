"""The shop crawl: one site, crawled by Scraper and by its peers."""
