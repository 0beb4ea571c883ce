# A profile for an imaginary wiki server, to copy for one of your own.
tools:
  search:
    effect: read
    arguments: {query: plain, limit: plain}
  save_page:
    effect: write
    says: Save the page "{title}"
    arguments: {title: plain, text: content, attachments: {role: path, access: read}}
  delete_page:
    effect: destroy
    says: Delete the page "{title}"
    arguments: {title: plain}
