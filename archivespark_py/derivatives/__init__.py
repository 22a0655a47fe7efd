"""The tables, filters and functions of Archives Unleashed, and ARCH's datasets."""

from typing import TYPE_CHECKING

from archivespark_py.exports import on_first_use

if TYPE_CHECKING:
    from archivespark_py.derivatives.filters import has_content as has_content
    from archivespark_py.derivatives.filters import has_date as has_date
    from archivespark_py.derivatives.filters import has_domains as has_domains
    from archivespark_py.derivatives.filters import has_http_status as has_http_status
    from archivespark_py.derivatives.filters import has_images as has_images
    from archivespark_py.derivatives.filters import has_languages as has_languages
    from archivespark_py.derivatives.filters import has_mime_types as has_mime_types
    from archivespark_py.derivatives.filters import has_mime_types_tika as has_mime_types_tika
    from archivespark_py.derivatives.filters import has_url_patterns as has_url_patterns
    from archivespark_py.derivatives.filters import has_urls as has_urls
    from archivespark_py.derivatives.functions import compute_image_size as compute_image_size
    from archivespark_py.derivatives.functions import compute_md5 as compute_md5
    from archivespark_py.derivatives.functions import compute_sha1 as compute_sha1
    from archivespark_py.derivatives.functions import count_items as count_items
    from archivespark_py.derivatives.functions import detect_language as detect_language
    from archivespark_py.derivatives.functions import detect_mime_type_tika as detect_mime_type_tika
    from archivespark_py.derivatives.functions import extract_boilerplate as extract_boilerplate
    from archivespark_py.derivatives.functions import extract_date as extract_date
    from archivespark_py.derivatives.functions import extract_domain as extract_domain
    from archivespark_py.derivatives.functions import extract_image_links as extract_image_links
    from archivespark_py.derivatives.functions import extract_links as extract_links
    from archivespark_py.derivatives.functions import extract_popular_images as extract_popular_images
    from archivespark_py.derivatives.functions import get_extension_mime as get_extension_mime
    from archivespark_py.derivatives.functions import remove_html as remove_html
    from archivespark_py.derivatives.functions import remove_http_header as remove_http_header
    from archivespark_py.derivatives.functions import remove_prefix_www as remove_prefix_www
    from archivespark_py.derivatives.functions import save_to_disk as save_to_disk
    from archivespark_py.derivatives.web_archive import WebArchive as WebArchive

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        ".filters": "has_content has_date has_domains has_http_status has_images has_languages has_mime_types "
        "has_mime_types_tika has_url_patterns has_urls",
        ".functions": "compute_image_size compute_md5 compute_sha1 count_items detect_language "
        "detect_mime_type_tika extract_boilerplate extract_date extract_domain extract_image_links "
        "extract_links extract_popular_images get_extension_mime remove_html remove_http_header "
        "remove_prefix_www save_to_disk",
        ".web_archive": "WebArchive",
    },
)
