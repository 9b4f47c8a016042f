from scraper.api.web import middleware


@middleware
async def tagged(request, send):
    request.headers["X-Tag"] = request.url.path
    return await send(request)
