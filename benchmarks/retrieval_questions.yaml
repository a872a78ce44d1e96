# Model-written and model-labelled. An answer is a heading in examples/runbooks, or the key of a memory.
# The ranking was tuned on the set `tuning`. The set `fresh` was written beforehand and kept aside. Keep it so.
memories:
  m-staging: The staging database is wiped every Sunday night, so don't keep test data there.
  m-owner: Priya owns the payments service and wants to be told before any provider change.
  m-units: Dana prefers reports in euros, as a table, with no charts.
  m-acme: Acme Ltd is our largest wholesale customer and pays by invoice on 60-day terms.
  m-standup: The platform team's stand-up is at 09:30 Berlin time.
  m-flaky: The test test_cart_merge is flaky; one rerun is fine.
  m-region: Production runs in eu-central-1, with the disaster recovery copy in eu-west-1.
  m-leave: Tomas is on parental leave until April; send search questions to Mei.
  m-budget: The cloud budget is $18,000 a month.
  m-jira: File warehouse bugs in the Jira project WH.
  m-zh-contact: 上海仓库的联系人是李娜，只在工作日接电话。
  m-zh-report: 王伟希望周报在每周五下午用中文发送。
  m-zh-window: 中国站的维护窗口是每周三凌晨两点到四点。
  m-zh-carrier: 贵重商品一律用顺丰发货，并且要保价。
questions:
- {kind: words, question: what to do when CheckoutErrorRate fires, answer: High error rate, set: tuning}
- {kind: words, question: how do I restart checkout, answer: Restarting, set: tuning}
- {kind: words, question: checkout pod exit code 137, answer: OOMKilled pods, set: tuning}
- {kind: words, question: invalid_signature in payment webhook logs, answer: Webhook signature failures, set: tuning}
- {kind: words, question: order stuck in pending_payment, answer: Paid but still pending, set: tuning}
- {kind: words, question: 'FATAL: too many clients already', answer: Connection pool exhausted, set: tuning}
- {kind: words, question: replica lagging behind the primary, answer: Replication lag, set: tuning}
- {kind: words, question: how to replay dead letter messages, answer: Dead letters, set: tuning}
- {kind: words, question: 'which queues are safe to purge?', answer: Purging, set: tuning}
- {kind: words, question: TLS certificate is about to expire, answer: Certificate expiry, set: tuning}
- {kind: words, question: 'when is the change freeze?', answer: Change freeze, set: tuning}
- {kind: words, question: pod in ImagePullBackOff, answer: ImagePullBackOff, set: tuning}
- {kind: words, question: 'what counts as a SEV2?', answer: Severity levels, set: tuning}
- {kind: words, question: 'who approves a $600 refund?', answer: Approval limits, set: tuning}
- {kind: words, question: GDPR request deadline, answer: Erasure requests, set: tuning}
- {kind: words, question: how do we contest a chargeback, answer: Chargebacks, set: tuning}
- {kind: words, question: shipping labels won't print, answer: Labels fail to print, set: tuning}
- {kind: words, question: RabbitMQ is blocking publishers, answer: Memory alarm, set: tuning}
- {kind: words, question: adding an index in a migration, answer: Schema migrations, set: tuning}
- {kind: words, question: how long are audit logs kept, answer: Log retention, set: tuning}
- {kind: words, question: can I silence an alert for a week, answer: Silencing alerts, set: tuning}
- {kind: words, question: warranty on electronics, answer: Warranty, set: tuning}
- {kind: words, question: 'who owns the payments service?', answer: m-owner, set: tuning}
- {kind: words, question: what is our cloud budget, answer: m-budget, set: tuning}
- {kind: words, question: which Jira project for warehouse bugs, answer: m-jira, set: tuning}
- {kind: words, question: when is staging wiped, answer: m-staging, set: tuning}
- {kind: paraphrase, question: shoppers say their basket lost everything they had added, answer: Empty carts, set: tuning}
- {kind: paraphrase, question: the discount voucher isn't being accepted, answer: Coupon codes rejected, set: tuning}
- {kind: paraphrase, question: how do we get ready for a big traffic day, answer: Scaling for a sale, set: tuning}
- {kind: paraphrase, question: 'our credit card gateway is down, is there an alternative', answer: Provider outage, set: tuning}
- {kind: paraphrase, question: buyer was billed twice for one purchase, answer: Double charges, set: tuning}
- {kind: paraphrase, question: lots of one-dollar transactions that look fraudulent, answer: Card testing, set: tuning}
- {kind: paraphrase, question: postgres is running out of storage, answer: Disk nearly full, set: tuning}
- {kind: paraphrase, question: 'someone accidentally deleted a table, can we get the data back', answer: Restoring a backup, set: tuning}
- {kind: paraphrase, question: jobs are piling up faster than we can process them, answer: Growing backlog, set: tuning}
- {kind: paraphrase, question: the website still shows the old cost of an item, answer: Stale prices, set: tuning}
- {kind: paraphrase, question: product photos don't load, answer: Broken images, set: tuning}
- {kind: paraphrase, question: how do I revert a bad release, answer: Rolling back, set: tuning}
- {kind: paraphrase, question: 'the on-call person isn''t answering, who is next', answer: Escalation, set: tuning}
- {kind: paraphrase, question: I pushed an AWS secret to GitHub by mistake, answer: Leaked credentials, set: tuning}
- {kind: paraphrase, question: 'a colleague is leaving the company, what must we turn off', answer: Offboarding, set: tuning}
- {kind: paraphrase, question: the vase arrived smashed, answer: Damaged goods, set: tuning}
- {kind: paraphrase, question: when will the buyer get their money back, answer: How long a refund takes, set: tuning}
- {kind: paraphrase, question: package hasn't moved in over a week, answer: Lost parcels, set: tuning}
- {kind: paraphrase, question: we sold more units than we have, answer: Overselling, set: tuning}
- {kind: paraphrase, question: my computer was stolen on the train, answer: Lost laptop, set: tuning}
- {kind: paraphrase, question: how should we tell the public about an outage, answer: Status page, set: tuning}
- {kind: paraphrase, question: users never got their receipt in their inbox, answer: Emails not arriving, set: tuning}
- {kind: paraphrase, question: who is covering while Tomas is away, answer: m-leave, set: tuning}
- {kind: paraphrase, question: what currency does Dana like, answer: m-units, set: tuning}
- {kind: paraphrase, question: where is the live system hosted, answer: m-region, set: tuning}
- {kind: paraphrase, question: what time is the daily team meeting, answer: m-standup, set: tuning}
- {kind: chinese, question: 微信付了钱订单还是未支付怎么办, answer: 微信支付回调失败, set: tuning}
- {kind: chinese, question: 用户收不到验证码, answer: 短信验证码收不到, set: tuning}
- {kind: chinese, question: 发票抬头写错了怎么改, answer: 开具发票, set: tuning}
- {kind: chinese, question: 双十一之前要做哪些准备, answer: 双十一扩容, set: tuning}
- {kind: chinese, question: 小程序打开是空白的, answer: 小程序白屏, set: tuning}
- {kind: chinese, question: 退货的邮费谁出, answer: 七天无理由退货, set: tuning}
- {kind: chinese, question: 过年期间谁处理报警, answer: 春节值班, set: tuning}
- {kind: chinese, question: 抢购活动卖多了怎么处理, answer: 秒杀超卖, set: tuning}
- {kind: chinese, question: 支付宝账单金额对不上, answer: 支付宝对账差异, set: tuning}
- {kind: chinese, question: 台风天有些地方发不了货, answer: 快递停发地区, set: tuning}
- {kind: chinese, question: 上海仓库找谁, answer: m-zh-contact, set: tuning}
- {kind: chinese, question: 中国站什么时候可以停机维护, answer: m-zh-window, set: tuning}
- {kind: chinese, question: 值钱的东西用哪家快递, answer: m-zh-carrier, set: tuning}
- {kind: chinese, question: 周报什么时候发给王伟, answer: m-zh-report, set: tuning}
- {kind: across languages, question: 数据库磁盘快满了, answer: Disk nearly full, set: tuning}
- {kind: across languages, question: 怎么回滚上一次发布, answer: Rolling back, set: tuning}
- {kind: across languages, question: checkout 怎么重启, answer: Restarting, set: tuning}
- {kind: across languages, question: 客户被重复扣款了, answer: Double charges, set: tuning}
- {kind: across languages, question: SMS verification codes are not delivered, answer: 短信验证码收不到, set: tuning}
- {kind: across languages, question: who is the contact at the Shanghai warehouse, answer: m-zh-contact, set: tuning}
- {kind: words, question: checkout p95 latency is high, answer: Slow responses, set: fresh}
- {kind: words, question: spike in do_not_honor declines, answer: Spike in declines, set: fresh}
- {kind: words, question: how to fail over with patronictl, answer: Failover, set: fresh}
- {kind: words, question: deadlock on the orders table, answer: Locks and deadlocks, set: fresh}
- {kind: words, question: 'is VACUUM FULL allowed?', answer: Vacuum and bloat, set: fresh}
- {kind: words, question: queue has zero consumers, answer: No consumers, set: fresh}
- {kind: words, question: pod in CrashLoopBackOff, answer: CrashLoopBackOff, set: fresh}
- {kind: words, question: how much traffic does the canary get, answer: Canary, set: fresh}
- {kind: words, question: when is the postmortem due, answer: Postmortems, set: fresh}
- {kind: words, question: HS code for an international parcel, answer: Customs, set: fresh}
- {kind: words, question: 'can gift cards be returned?', answer: Items that cannot be returned, set: fresh}
- {kind: words, question: lowering the TTL before a DNS move, answer: DNS changes, set: fresh}
- {kind: words, question: which test is flaky, answer: m-flaky, set: fresh}
- {kind: words, question: what are Acme's invoice terms, answer: m-acme, set: fresh}
- {kind: paraphrase, question: the same purchase was placed two times within seconds, answer: Duplicate orders, set: fresh}
- {kind: paraphrase, question: the postcode finder is not responding, answer: Address validation is down, set: fresh}
- {kind: paraphrase, question: one SQL statement suddenly takes forever, answer: Slow queries, set: fresh}
- {kind: paraphrase, question: last night's cron never ran, answer: Scheduled jobs missed, set: fresh}
- {kind: paraphrase, question: a crawler is hammering our product listings, answer: Bots and scraping, set: fresh}
- {kind: paraphrase, question: nobody can log in to the shop, answer: Customers cannot sign in, set: fresh}
- {kind: paraphrase, question: I need to get an emergency patch out right now, answer: Hotfixes, set: fresh}
- {kind: paraphrase, question: a shopper thinks their profile was hacked, answer: Account takeover, set: fresh}
- {kind: paraphrase, question: a white-hat hacker emailed us about a flaw, answer: Vulnerability reports, set: fresh}
- {kind: paraphrase, question: it went on sale a week after she bought it, answer: Price adjustments, set: fresh}
- {kind: paraphrase, question: he ordered a lamp and received a kettle, answer: Wrong item sent, set: fresh}
- {kind: paraphrase, question: the buyer moved house and wants it sent elsewhere, answer: Changing an address, set: fresh}
- {kind: paraphrase, question: how much may we spend on AWS, answer: m-budget, set: fresh}
- {kind: paraphrase, question: who is our biggest B2B client, answer: m-acme, set: fresh}
- {kind: chinese, question: 热门商品缓存失效把数据库打挂了, answer: 缓存击穿, set: fresh}
- {kind: chinese, question: 公司改名以后网站备案要改吗, answer: ICP 备案, set: fresh}
- {kind: chinese, question: 生鲜可以退吗, answer: 七天无理由退货, set: fresh}
- {kind: chinese, question: 买家什么时候能拿到电子发票, answer: 开具发票, set: fresh}
- {kind: chinese, question: 放假时打不通值班同事的电话, answer: 春节值班, set: fresh}
- {kind: chinese, question: 大型促销要加多少台机器, answer: 双十一扩容, set: fresh}
- {kind: chinese, question: 李娜周末接电话吗, answer: m-zh-contact, set: fresh}
- {kind: chinese, question: 寄首饰要不要买保险, answer: m-zh-carrier, set: fresh}
- {kind: across languages, question: 网站证书快过期了, answer: Certificate expiry, set: fresh}
- {kind: across languages, question: 包裹丢了怎么办, answer: Lost parcels, set: fresh}
- {kind: across languages, question: the Alipay statement doesn't match our orders, answer: 支付宝对账差异, set: fresh}
- {kind: across languages, question: when is the China site's maintenance window, answer: m-zh-window, set: fresh}
