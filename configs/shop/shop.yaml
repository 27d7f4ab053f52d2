# A generated shop, whose exports are laid out as Shopify's are. See docs/reorder-list.md.
data:
  log: orders.csv
  items: products.csv
stock:
  copies: products.csv
  restock: {every_days: 7, lead_days: 7}
plan:
  served_share: 0.95
